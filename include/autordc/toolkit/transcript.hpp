// Reads the steps that nvcc prints with -v or -dryrun.
#pragma once

#include <functional>
#include <map>

#include "autordc/binary/target.hpp"
#include "autordc/support/files.hpp"

namespace autordc {

// A step that is no program, followed by its output.
constexpr std::string_view kDependencyStep = "-- Filter Dependencies -- > ";

// One run of the device front end, and the files that it leaves with -keep.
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

  [[nodiscard]] const Strings& shell_commands() const { return shell_commands_; }
  [[nodiscard]] const std::map<std::string, std::string>& variables() const { return variables_; }
  [[nodiscard]] std::string variable(const std::string& name) const;

  // The folders in a variable such as INCLUDES or LIBRARIES.
  [[nodiscard]] Strings folders(const std::string& name) const;
  [[nodiscard]] Strings header_folders() const;
  [[nodiscard]] std::string tool(std::string_view name) const;

  // The host's and the device's, in the order of their steps.
  [[nodiscard]] std::vector<fs::path> preprocessed_texts() const;
  [[nodiscard]] std::optional<fs::path> dependency_file() const;

  // The intermediate files that nvcc would remove, and those that it forgets: it leaves LTO IR behind.
  [[nodiscard]] std::vector<fs::path> files_removed() const;
  [[nodiscard]] std::vector<fs::path> files_left_behind() const;

  // Whether the last step that it lists is one after the preprocessor's.
  [[nodiscard]] bool is_past_preprocessing() const;

  // These throw FormatError for steps that they do not recognise.
  [[nodiscard]] std::vector<DevicePass> device_passes() const;
  [[nodiscard]] std::vector<Target> targets() const;
  [[nodiscard]] fs::path host_text() const;
  [[nodiscard]] std::string toolkit_version() const;

  // Whether the toolkit's version is at least this.
  [[nodiscard]] bool is_at_least(size_t major, size_t minor) const;
  [[nodiscard]] bool takes_random_seed() const { return is_at_least(12, 9); }

  // Without the architecture and the files.
  [[nodiscard]] Strings ptxas_options() const;

 private:
  [[nodiscard]] std::vector<Strings> steps_of(std::string_view tool) const;
  [[nodiscard]] Strings step_that_writes(const std::string& file) const;

  fs::path folder_;
  std::string messages_;
  std::map<std::string, std::string> variables_;
  Strings shell_commands_;
  std::vector<Strings> steps_;
};

// `text`, which -v printed, with another program in front of the host link's options. `linker` is given nvcc's own.
std::string with_host_linker(std::string_view text, const std::function<fs::path(const std::string&)>& linker);

// The floating-point options among cicc's that are not the defaults, as libnvvm spells them.
Strings floating_point_options(const Strings& cicc_words);

// cicc's options as an image of IR holds them, without those that concern only the file's own kernels. nvlink refuses
// files that differ in these, or applies one file's to all.
std::string without_kernel_options(std::string_view cicc_options);

}  // namespace autordc
