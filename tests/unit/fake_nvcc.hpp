// A machine whose nvcc lists the steps of a compile, and whose steps write the least that autordc can read.
#pragma once

#include "autordc/compile/nvcc_pass.hpp"
#include "autordc/options/nvcc_command.hpp"
#include "fake_machine.hpp"

namespace autordc::test {

constexpr std::string_view kPtxHead = ".version 8.0\n.target sm_90\n.address_size 64\n";

class FakeNvcc : public FakeMachine {
 public:
  FakeNvcc() {
    write_file("a.cu", "");
    runner.programs["nvcc"] = [this](const Call& call) {
      if (const std::optional<Outcome> answer = describe_toolkit(call)) return *answer;
      const NvccCommand command({call.words.begin() + 1, call.words.end()});
      const bool only_shows_itself = call.command.environment.at("NVCC_APPEND_FLAGS") == "--version";
      if (only_shows_itself) return Outcome();
      if (!command.has("dryrun")) return whole_nvcc(call);
      return command.has("compile") ? Outcome{0, 0, "", listing(command)} : Outcome();
    };

    runner.programs["gcc"] = [](const Call& call) {
      if (!call.has("-E")) return call.write(host_object());
      return call.write(call.has("-D__CUDACC_RDC__") ? "# 1 \"a.cu\"\nint with_macro;\n"
                                                     : "# 1 \"a.cu\"\nint plain;\n");
    };
    runner.programs["cudafe++"] = [](const Call& call) {
      write_file(call.after("--gen_c_file_name"), "");
      write_file(call.after("--module_id_file_name"), "_id");
      return Outcome();
    };
    runner.programs["cicc"] = [this](const Call& call) { return device_front_end(call); };
    runner.programs["ptxas"] = [](const Call& call) { return call.write(""); };
    runner.programs["fatbinary"] = runner.programs["nvlink"] = [](const Call&) { return Outcome(); };
  }

  FakeRunner::Program whole_nvcc = [](const Call&) { return Outcome(); };  // For a command without -dryrun.
  std::string ptx;                                                         // What the source becomes.

  int nvcc(const Strings& arguments) {
    return run_pass([&](const Context& context) { return act_as_nvcc(context, arguments); });
  }

  [[nodiscard]] Outcome device_front_end(const Call& call, std::string_view own_module_id = "_id") const {
    if (call.has("--gen_module_id_file")) write_file(call.after("--module_id_file_name"), own_module_id);
    write_file(call.after("--gen_device_file_name"), "");
    write_file(call.after("--stub_file_name"), "__sti____cudaRegisterAll");
    return call.write(fmt::format("{}{}", kPtxHead, ptx));
  }

  // In the form of CUDA 13.0's, with only what autordc reads.
  [[nodiscard]] std::string listing(const NvccCommand& command) const {
    const bool is_relocatable = command.has("relocatable-device-code");
    const bool has_macro = is_relocatable && !has(command.values("undefine-macro"), "__CUDACC_RDC__");
    std::string steps = R"(#$ PATH=<bin>
#$ gcc -E <macros> "a.cu" -o "<kept>.cpp4.ii"
#$ cudafe++ <mode> --gen_c_file_name "<kept>.cudafe1.cpp" --stub_file_name "a.stub.c" --gen_module_id_file <id> "<kept>.cpp4.ii"
#$ gcc -E -D__CUDA_ARCH__=900 <macros> "a.cu" -o "<kept>.cpp1.ii"
#$ cicc <mode> -arch compute_90 <id> --stub_file_name "<kept>.stub.c" --gen_device_file_name "<kept>.gpu" "<kept>.cpp1.ii" -o "<kept>.ptx"
#$ ptxas -arch=sm_90 <ptxas mode> "<kept>.ptx" -o "<kept>.cubin"
#$ fatbinary "--image3=kind=elf,sm=90,file=<kept>.cubin" --embedded-fatbin="<kept>.fatbin.c"
#$ gcc -c "<kept>.cudafe1.cpp" -o "<object>"
)";
    const std::string version = "-D__CUDACC_VER_MAJOR__=13 -D__CUDACC_VER_MINOR__=0 -D__CUDACC_VER_BUILD__=88";
    for (const auto& [blank, text] : std::vector<std::pair<std::string, std::string>>{
             {"<bin>", tool("")},
             {"<macros>", version + (has_macro ? " -D__CUDACC_RDC__" : "")},
             {"<mode>", is_relocatable ? "--device-c" : ""},
             {"<ptxas mode>", is_relocatable ? "--compile-only" : ""},
             {"<id>", "--module_id_file_name \"<kept>.module_id\""},
             {"<kept>", command.value("keep-dir").value() + "/a"},
             {"<object>", command.value("output-file").value()}})
      steps = replace_all(steps, blank, text);
    return steps;
  }
};

}  // namespace autordc::test
