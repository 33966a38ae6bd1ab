// Reads the steps that nvcc prints with -v or -dryrun.
//
// nvcc is a driver: it turns its options into commands for other tools. Those commands tell what an option really does,
// where the tools are, and which intermediate file is which, so autordc reads them and need not imitate nvcc. This is
// CUDA 13.0's listing for `nvcc -c -arch=sm_90 -keep a.cu`, much shortened:
//
//     #$ TOP=/usr/local/cuda/bin/..
//     #$ gcc -E ... "a.cu" -o "a.cpp4.ii"
//     #$ cudafe++ ... --gen_c_file_name "a.cudafe1.cpp" ... "a.cpp4.ii"
//     #$ gcc -D__CUDA_ARCH__=900 -E ... -D__CUDACC_VER_MAJOR__=13 ... "a.cu" -o "a.cpp1.ii"
//     #$ "$CICC_PATH/cicc" ... -arch compute_90 ... --gen_device_file_name "a.cudafe1.gpu" "a.cpp1.ii" -o "a.ptx"
//     #$ ptxas -arch=sm_90 -m64 "a.ptx" -o "a.sm_90.cubin"
//     #$ fatbinary ... "--image3=kind=elf,sm=90,file=a.sm_90.cubin" "--image3=kind=ptx,sm=90,file=a.ptx" ...
//     #$ gcc -c ... "a.cudafe1.cpp" -o "a.o"
//
// A line that starts with "#$ " sets a variable or is a step, and the others are messages for the user. cudafe++ is the
// host's front end. cicc is the device's, and runs once for each virtual architecture.
//
// Most facts are found by following a file back to the step that writes it. For example, fatbinary packs a.sm_90.cubin,
// which ptxas makes from a.ptx, which cicc makes for compute_90. So one target is sm_90 from compute_90.
#pragma once

#include <functional>
#include <map>

#include "autordc/binary/target.hpp"
#include "autordc/support/process.hpp"

namespace autordc {

// A step that is no program, followed by its output.
constexpr std::string_view kDependencyStep = "-- Filter Dependencies -- > ";

constexpr std::string_view kWritesModuleId = "--gen_module_id_file";
constexpr std::string_view kModuleIdOption = "--module_id_file_name";

// A step, as it is listed.
struct ListedStep {
  std::string shell;  // nvcc hands this text to the shell, and so do we.
  Strings words;      // Up to any redirection, which --threads brings.

  [[nodiscard]] std::string tool() const { return fs::path(words[0]).filename(); }
  [[nodiscard]] bool has(std::string_view word) const { return autordc::has(words, word); }

  // The word after `option`.
  [[nodiscard]] std::optional<std::string> find(std::string_view option) const;
  // The same, where it throws FormatError if there is none.
  [[nodiscard]] std::string value_of(std::string_view option) const;

  // The text that a front end or ptxas reads.
  [[nodiscard]] std::optional<std::string> input() const;
};

// One run of the device front end, and the files that it leaves with -keep. In the listing above they are a.cpp1.ii
// (`preprocessed`), a.cudafe1.gpu (`lowered`), a.cudafe1.stub.c, a.ptx and a.module_id.
struct DevicePass {
  Architecture architecture;
  Strings words;
  Strings preprocessor_words;
  fs::path preprocessed, lowered, stub, ptx, module_id;
};

class Transcript {
 public:
  // `text` is nvcc's standard error. Paths in it start from `folder`.
  explicit Transcript(std::string_view text, fs::path folder = {});

  // All that nvcc would have printed without -v.
  [[nodiscard]] const std::string& messages() const { return messages_; }

  [[nodiscard]] const std::vector<ListedStep>& steps() const { return steps_; }
  [[nodiscard]] const std::map<std::string, std::string>& variables() const { return variables_; }
  [[nodiscard]] std::string variable(const std::string& name) const;

  // The folders in a variable such as INCLUDES or LIBRARIES.
  [[nodiscard]] Strings folders(const std::string& name) const;
  [[nodiscard]] Strings header_folders() const;
  [[nodiscard]] std::string tool(std::string_view name) const;

  // The host's and the device's, in the order of their steps.
  [[nodiscard]] std::vector<fs::path> preprocessed_texts() const;
  [[nodiscard]] std::optional<fs::path> dependency_file() const;

  // The intermediate files that nvcc would remove. It forgets those of LTO IR.
  [[nodiscard]] std::vector<fs::path> temporary_files(bool with_ir) const;

  // Whether the last step that it lists is one after the preprocessor's.
  [[nodiscard]] bool is_past_preprocessing() const;

  // These throw FormatError for steps that they do not recognise.
  [[nodiscard]] std::vector<DevicePass> device_passes() const;
  [[nodiscard]] std::vector<Target> targets() const;
  [[nodiscard]] fs::path host_text() const;
  [[nodiscard]] std::string toolkit_version() const;

  // The last step, with more options and another output.
  [[nodiscard]] Command host_compile(const Strings& options, const fs::path& object) const;

  // Whether the toolkit's version is at least this.
  [[nodiscard]] bool is_at_least(size_t major, size_t minor) const;
  [[nodiscard]] bool takes_random_seed() const { return is_at_least(12, 9); }

  // The words of the step that writes one of preprocessed_texts().
  [[nodiscard]] Strings preprocessor_words(const fs::path& text) const { return step_that_writes(text).words; }
  [[nodiscard]] bool has_clang_as_host() const;

  // Without the architecture and the files.
  [[nodiscard]] Strings ptxas_options() const;

 private:
  [[nodiscard]] std::vector<ListedStep> steps_of(std::string_view tool) const;
  [[nodiscard]] const ListedStep& step_that_writes(const fs::path& file) const;

  fs::path folder_;
  std::string messages_;
  std::map<std::string, std::string> variables_;
  std::vector<ListedStep> steps_;
};

// `text`, which -v printed, with another program in front of the host link's options. `linker` is given nvcc's own.
std::string with_host_linker(std::string_view text, const std::function<fs::path(const std::string&)>& linker);

// The floating-point options among cicc's that are not the defaults, as libnvvm spells them.
Strings floating_point_options(const Strings& cicc_words);

// cicc's options as an image of IR holds them, without those that concern only the file's own kernels. nvlink refuses
// files that differ in these, or applies one file's to all.
std::string without_kernel_options(std::string_view cicc_options);

}  // namespace autordc
