#include "autordc/toolkit/transcript.hpp"

#include "autordc/toolkit/compile_messages.hpp"
#include "autordc/toolkit/toolkit.hpp"
#include "helpers.hpp"

namespace autordc::test {
namespace {

Strings target_names(const Transcript& transcript) {
  Strings names;
  for (const Target& target : transcript.targets())
    names.push_back(target.name() + " of " + target.virtual_architecture.text);
  return names;
}

TEST_CASE("transcript: messages are told from variables and steps") {
  const Transcript transcript(
      "#$ TOP=/cuda\n#$ INCLUDES=-Iusers \"-I/cuda/a b\" -I/cuda/c\n#$ SYSTEM_INCLUDES=\"-isystem\" \"/cuda/d\"\n#$ "
      "gcc -DA=1 a.cu\n"
      "a.cu(1): error\n\n# --error 0x2 --\nno line end");
  CHECK(transcript.messages() == "a.cu(1): error\n\nno line end");
  CHECK(transcript.variable("TOP") == "/cuda");
  CHECK(transcript.variable("MISSING").empty());
  CHECK(transcript.header_folders() == Strings{"/cuda/a b", "/cuda/c", "/cuda/d"});
  CHECK_REFUSED(transcript.tool("nvlink"), "has no nvlink");
}

TEST_CASE("transcript: steps in an unknown form are refused") {
  CHECK_REFUSED(Transcript("#$ newtool a.cu\n").device_passes(), "no device front end");
  CHECK_REFUSED(Transcript("#$ cicc -arch compute_90 a.ii\n").device_passes(), "writes a.ii");
  CHECK_REFUSED(Transcript("#$ fatbinary --image4=x\n").targets(), "packed no device code");
  CHECK_REFUSED(Transcript("#$ cudafe++ a.ii\n").host_text(), "--gen_c_file_name");
}

TEST_CASE("transcript: the real nvcc's steps" * needs("nvcc")) {
  const InScratch scratch;
  write_file("a b.cu", "");
  const std::string text = succeed(
      {{real_context().nvcc().path, "-dryrun", "-keep", "-c", "a b.cu", "-gencode=arch=compute_80,code=[sm_80,sm_86]",
        "-gencode=arch=compute_90,code=compute_90", "-Xptxas", "-O2"}});
  const Transcript transcript(text, "/base");
  CHECK(target_names(transcript) == Strings{"sm_80 of 80", "sm_86 of 80", "compute_90 of 90"});
  CHECK(transcript.ptxas_options() == Strings{"-O2"});
  CHECK(contains(succeed({{real_context().nvcc().path, "--version"}}),
                 fmt::format(", V{}\n", transcript.toolkit_version())));
  CHECK(is_program(transcript.tool("ptxas")));
  const std::vector<DevicePass> passes = transcript.device_passes();
  REQUIRE(passes.size() == 2);
  CHECK(passes[1].architecture.text == "90");
  CHECK(passes[1].ptx == "/base/a b.compute_90.ptx");
  CHECK(has(passes[1].preprocessor_words, "-D__CUDA_ARCH__=900"));

  for (size_t size = 0; size < text.size(); size += 7) {
    const Transcript cut(text.substr(0, size));
    REQUIRE_NOTHROW(refusal([&] { return cut.toolkit_version(); }));
    REQUIRE_NOTHROW(refusal([&] { return cut.targets(); }));
  }
}

TEST_CASE("transcript: only the warnings that the link mends are dropped") {
  const std::string mended = "a.cu(1): warning #20044-D: extern declaration\n  extern int x;\n             ^\n\n";
  const std::string remark = "Remark: The warnings can be suppressed with \"-diag-suppress <warning-number>\"\n\n";
  const std::string other = "a.cu(2): warning #177-D: unused\n  int y;\n\n";
  CHECK(without_mended_warnings(mended + remark + other) == other);
  CHECK(without_mended_warnings(other + remark + mended) == other + remark);
  CHECK(without_mended_warnings("a.cu(1): error #20044-D: extern") == "a.cu(1): error #20044-D: extern");
}

TEST_CASE("transcript: the first error in the source is the same on any terminal") {
  CHECK(first_source_error("a.cu(1): warning: no error\na.cu(2): error: one\na.cu(3): error: two\n") ==
        "a.cu(2): error: one");
  CHECK(first_source_error("\033[01m\033[Kb.cu:2:1:\033[m\033[K \033[01;31m\033[Kerror: \033[m\u2018t\u2019\r\n") ==
        "b.cu:2:1: error: 't'");
  CHECK(!first_source_error("ptxas fatal   : Unresolved extern function 'f'\ncollect2: error: ld\n"));
}

}  // namespace
}  // namespace autordc::test
