// Whole links of the fixtures' objects, with fake tools.
#include "autordc/link/hook.hpp"

#include "autordc/binary/archive.hpp"
#include "autordc/record/tripwires.hpp"
#include "fake_machine.hpp"

namespace autordc::test {
namespace {

constexpr std::string_view kOptimised = R"(.version 8.0
.target sm_90
.address_size 64
.visible .const .align 4 .f32 offset = 0f42280000;
.visible .entry _Z11call_kernelPf(.param .u64 result) {
ret;
}
)";

class Hook : public FakeMachine {
 public:
  Hook() {
    fs::copy_file(fixture("record-v2/importer.o"), "importer.o");
    write_file("provider.o", ar::read(MappedFile(fixture("record-v2/libportable.a")).bytes()).members.at(0).bytes);
    write_file("host.o", host_object());

    runner.programs["nvcc"] = [this](const Call& call) { return describe_toolkit(call).value(); };
    runner.programs["nvlink"] = [this](const Call& call) {
      if (call.has("--help")) return Outcome();
      return call.has("-dlto") ? optimiser(call) : device_linker(call);
    };
    runner.programs["ptxas"] = runner.programs["cc"] = [](const Call& call) { return call.write(host_object()); };
    runner.programs["fatbinary"] = [](const Call& call) {
      const MappedFile object(fixture("record-v2/recipe.o"));
      write_file(call.command.folder / replace_all(call.words.at(2), "--create=", ""),
                 fatbin::split_section(elf::File(object.bytes()).contents(fatbin::kLoadedSection)).at(0));
      return Outcome();
    };
    runner.programs["ld"] = [](const Call&) { return Outcome(); };
  }

  FakeRunner::Program optimiser = [](const Call& call) { return call.write(kOptimised); };
  FakeRunner::Program device_linker = [](const Call& call) { return call.write(host_object()); };

  int ld(const Strings& arguments) {
    return run_pass([&](const Context& context) { return act_as_linker(context, "ld", arguments); });
  }

  int link_both() { return ld({"importer.o", "provider.o", "host.o"}); }
};

TEST_CASE_FIXTURE(Hook, "hook: a link of host code is the linker's alone, and needs no toolkit") {
  fs::remove(tool("nvcc"));
  CHECK(ld({"host.o", "-o", "app"}) == 0);
  CHECK(runner.calls_of("ld").at(0).words == Strings{tool("ld"), "host.o", "-o", "app"});
  CHECK(runner.take_history() == Strings{"ld"});
}

TEST_CASE_FIXTURE(Hook, "hook: a partial link, and any link under AUTORDC_DISABLE, passes through") {
  CHECK(became([&] { ld({"-r", "importer.o"}); }) == Strings{tool("ld"), "-r", "importer.o"});
  settings["AUTORDC_DISABLE"] = "1";
  CHECK(became([&] { ld({"importer.o"}); }) == Strings{tool("ld"), "importer.o"});
}

TEST_CASE_FIXTURE(Hook, "hook: a caller and its provider are optimised together, and assembled whole-program") {
  REQUIRE(link_both() == 0);
  CHECK(said.empty());
  CHECK(runner.calls_of("nvlink", "-dlto").size() == 1);
  CHECK(runner.calls_of("nvlink", "--options-file").size() == 1);

  const std::vector<Call> assemblies = runner.calls_of("ptxas");
  REQUIRE(assemblies.size() == 1);
  CHECK(!assemblies[0].has("--compile-only"));
  CHECK(!assemblies[0].has("--extensible-whole-program"));
}

TEST_CASE_FIXTURE(Hook,
                  "hook: the linker gets the glue and disarmed copies of the joined objects, and the rest as it is") {
  REQUIRE(link_both() == 0);
  const Strings words = runner.calls_of("ld").at(0).words;
  REQUIRE(words.size() == 5);
  CHECK(words[1].ends_with("island.o"));
  CHECK(!is_armed(elf::File(MappedFile(words[2]).bytes())));
  CHECK(elf::File(MappedFile(words[3]).bytes()).contents(fatbin::kLoadedSection).empty());
  CHECK(words[4] == "host.o");
  CHECK(read_file("importer.o") == read_file(fixture("record-v2/importer.o")));
}

TEST_CASE_FIXTURE(Hook, "hook: a second link takes all from the cache, unless the toolkit has changed") {
  REQUIRE(link_both() == 0);
  runner.take_history();
  REQUIRE(link_both() == 0);
  CHECK(runner.take_history() == Strings{"ld"});

  write_file(tool("nvcc"), "another release");
  REQUIRE(link_both() == 0);
  CHECK(runner.calls_of("nvlink", "-dlto").size() == 1);
  CHECK(runner.calls_of("ptxas").size() == 1);
}

TEST_CASE_FIXTURE(Hook, "hook: if LTO fails, the files are assembled apart, with a warning") {
  optimiser = [](const Call&) { return failure("nvlink fatal   : out of luck\n"); };
  REQUIRE(link_both() == 0);
  CHECK_SAID("warning: linking importer.o (importer.cu) without LTO");
  CHECK_SAID("out of luck");
  CHECK(runner.calls_of("ptxas", "--compile-only").size() == 2);
}

TEST_CASE_FIXTURE(Hook, "hook: if no candidate can be assembled, the files are linked as they were compiled") {
  runner.programs["ptxas"] = [](const Call& call) {
    const bool is_rewritten = read_file(call.command.folder / call.words.end()[-3]).starts_with(".version");
    return is_rewritten ? failure("ptxas fatal   : out of luck\n") : call.write(host_object());
  };
  REQUIRE(link_both() == 0);
  CHECK_SAID("warning: linking importer.o (importer.cu), provider.o (portable.cu) without LTO");
  CHECK_SAID("out of luck");
}

TEST_CASE_FIXTURE(Hook, "hook: an LTO that drops a kernel has failed") {
  optimiser = [](const Call& call) { return call.write(replace_all(kOptimised, "call_kernel", "some_others")); };
  REQUIRE(link_both() == 0);
  CHECK_SAID("LTO dropped or changed call_kernel(float*)");
}

TEST_CASE_FIXTURE(Hook, "hook: a missing provider gets nvlink's error and advice, and the linker does not run") {
  optimiser = device_linker = [](const Call&) {
    return failure("nvlink error   : Undefined reference to '_Z10add_offsetf' in 'autordc-part-0.cubin'\n");
  };
  CHECK(ld({"importer.o"}) == 1);
  CHECK_SAID("Undefined reference to 'add_offset(float)' in 'importer.o (importer.cu)'");
  CHECK_SAID("fix: add the file or static library that defines add_offset(float)");
  CHECK(runner.calls_of("ld").empty());
}

TEST_CASE_FIXTURE(Hook, "hook: the linker's status and errors come back, with the user's files in place of copies") {
  runner.programs["ld"] = [](const Call& call) {
    return has(call.words, "--version") ? Outcome() : failure(fmt::format("ld: {}: bad\n", call.words.at(2)), 3);
  };
  CHECK(link_both() == 3);
  CHECK(said == "ld: importer.o: bad\n");
}

TEST_CASE_FIXTURE(Hook, "hook: a linker that does not say which members it takes gets a warning") {
  fs::copy_file(fixture("record-v2/libportable.a"), "libportable.a");
  REQUIRE(ld({"importer.o", "libportable.a"}) == 0);
  CHECK_SAID("warning: the linker does not say which archive members it takes");
}

}  // namespace
}  // namespace autordc::test
