// Which commands go to nvcc as they are, and what becomes of a link.
#include "autordc/record/tripwires.hpp"
#include "autordc/support/hook_folder.hpp"
#include "fake_nvcc.hpp"

namespace autordc::test {
namespace {

constexpr const char* kUndefinedByNvlink = "nvlink error   : Undefined reference to 'f' in 'a.o'\n";

TEST_CASE_FIXTURE(FakeNvcc, "nvcc pass: what makes no object, or asks for rdc itself, is nvcc's word for word") {
  for (Strings words : std::vector<Strings>{{"--help"}, {"-ptx", "a.cu"}, {"-dc", "a.cu"}, {"-c", "gone.cu"}, {"-o"}}) {
    const Strings replacement = became([&] { nvcc(words); });
    words.insert(words.begin(), tool("nvcc"));
    CHECK(replacement == words);
  }
  CHECK(runner.take_history().empty());
}

TEST_CASE_FIXTURE(FakeNvcc,
                  "nvcc pass: a link goes through the hook, with the settings and without nvcc's device link") {
  settings["AUTORDC_LTO"] = "off";
  const WithEnvironment other(Environment{{"AUTORDC_LTO", "on"}});
  REQUIRE(nvcc({"-Xcompiler", "-Bmine", "a.o"}) == 0);

  const Call link = runner.calls_of("nvcc").back();
  CHECK(link.after("-Xcompiler") == hook_option());
  CHECK(link.has("-nodlink"));
  CHECK(link.command.environment.at("AUTORDC_LTO") == "off");
  CHECK(environment("AUTORDC_LTO") == "on");
}

TEST_CASE_FIXTURE(FakeNvcc, "nvcc pass: with -rdc, the hook takes over only from a device link that it can mend") {
  std::string errors = kUndefinedByNvlink;
  whole_nvcc = [&errors](const Call& call) { return call.has("-nodlink") ? Outcome() : failure(errors, 255); };
  CHECK(nvcc({"-rdc=true", "-arch=sm_90", "a.o"}) == 0);
  CHECK(said.empty());

  errors = "nvlink fatal   : Could not open input file 'a.o'\n";
  CHECK(nvcc({"-rdc=true", "-arch=sm_90", "a.o"}) == 255);
  CHECK(said == errors);
}

TEST_CASE_FIXTURE(FakeNvcc, "nvcc pass: a -dlink that lacks a provider leaves an object that trips an unseen link") {
  whole_nvcc = [](const Call& call) {
    return call.has("-dlink") ? failure(kUndefinedByNvlink, 255) : call.write(host_object());
  };
  const auto has_tripwire = [] {
    const MappedFile object("link.o");
    return std::ranges::any_of(elf::File(object.bytes()).symbols(elf::Scope::All), is_tripwire, &elf::Symbol::name);
  };
  REQUIRE(nvcc({"-dlink", "-arch=sm_90", "a.o", "-o", "link.o"}) == 0);
  CHECK(has_tripwire());

  settings["AUTORDC_EXPLICIT_RDC"] = "optimize";
  runner.take_history();
  REQUIRE(nvcc({"-dlink", "-arch=sm_90", "a.o", "-o", "link.o"}) == 0);
  CHECK(!has_tripwire());
  CHECK(runner.calls_of("nvcc", "-dlink").empty());
}

TEST_CASE_FIXTURE(FakeNvcc, "advice: it follows the tool's own error, and only on evidence") {
  std::string errors = "/include/cub/block.cuh:7:1: error: 'threadIdx' was not declared\n";
  whole_nvcc = [&errors](const Call&) { return failure(errors); };
  write_file("host.cpp", "");
  CHECK(nvcc({"-c", "host.cpp"}) == 1);
  CHECK(said.starts_with(errors));
  CHECK_SAID("fix: compile host.cpp as CUDA");

  errors = "host.cpp:7:1: error: 'threadIdx' was not declared\n";
  CHECK(nvcc({"-c", "host.cpp"}) == 1);
  CHECK(said == errors);

  errors = "ptxas fatal   : Unresolved extern function '_Z1fv'\n";
  CHECK(nvcc({"-cubin", "a.cu"}) == 1);
  CHECK_SAID("it uses f(), which it does not define");
}

}  // namespace
}  // namespace autordc::test
