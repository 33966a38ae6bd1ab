#include "autordc/toolkit/transcript.hpp"

#include <ranges>

#include "autordc/options/words.hpp"
#include "autordc/support/error.hpp"

namespace autordc {
namespace {

constexpr std::string_view kStepPrefix = "#$ ";

std::string value_with_prefix(const Strings& words, std::string_view prefix) {
  for (const std::string& word : words) {
    if (word.starts_with(prefix)) return word.substr(prefix.size());
  }
  throw FormatError("a step of nvcc has no {}", prefix);
}

Architecture architecture_of(const ListedStep& cicc) { return Architecture::named(cicc.value_of("-arch")); }

std::string required_input(const ListedStep& step) {
  if (std::optional<std::string> input = step.input()) return *input;
  throw FormatError("the input of {} is unclear", step.tool());
}

}  // namespace

std::optional<std::string> ListedStep::find(std::string_view option) const {
  const auto found = std::ranges::find(words.rbegin(), words.rend(), option);
  if (found == words.rend() || found == words.rbegin()) return std::nullopt;
  return *(found - 1);
}

std::string ListedStep::value_of(std::string_view option) const {
  if (std::optional<std::string> value = find(option)) return *value;
  throw FormatError("a step of nvcc has no {}", option);
}

std::optional<std::string> ListedStep::input() const {
  const std::string_view extension = tool() == "ptxas" ? ".ptx" : ".ii";
  for (const std::string& word : std::views::reverse(words)) {
    if (word.ends_with(extension)) return word;
  }
  return std::nullopt;
}

Transcript::Transcript(std::string_view text, fs::path folder) : folder_(std::move(folder)) {
  while (!text.empty()) {
    const bool has_line_end = contains(text, "\n");
    std::string_view line = take_line(text);

    if (line.starts_with("# --error 0x")) continue;
    if (!line.starts_with(kStepPrefix)) {
      messages_.append(line).append(has_line_end ? "\n" : "");
      continue;
    }

    line.remove_prefix(kStepPrefix.size());
    const std::string_view name = line.substr(0, line.find('='));
    if (name.size() < line.size() && is_plain(name)) {
      variables_[std::string(name)] = line.substr(name.size() + 1);
    } else if (Strings words = split_shell_command(line); !words.empty()) {
      words.erase(std::ranges::find(words.begin() + 1, words.end(), ">"), words.end());
      steps_.push_back({std::string(line), std::move(words)});
    }
  }
}

std::string Transcript::variable(const std::string& name) const {
  const auto found = variables_.find(name);
  return found == variables_.end() ? "" : found->second;
}

Strings Transcript::folders(const std::string& name) const {
  Strings found;
  for (const std::string& word : split_shell_command(variable(name))) {
    if (word != "-isystem") found.push_back(starts_with_any(word, {"-I", "-L"}) ? word.substr(2) : word);
  }
  return found;
}

Strings Transcript::header_folders() const {
  Strings found = folders("INCLUDES");
  append(found, folders("SYSTEM_INCLUDES"));

  // nvcc adds its own to those of the environment, where make may have put the user's.
  const std::string top = variable("TOP");
  std::erase_if(found, [&top](const std::string& folder) { return top.empty() || !folder.starts_with(top); });
  return found;
}

std::string Transcript::tool(std::string_view name) const {
  const std::optional<fs::path> path = find_program(name, split(variable("PATH"), ':'));
  if (!path) throw Error("the CUDA Toolkit has no {} that nvcc would find", name);
  return *path;
}

std::vector<ListedStep> Transcript::steps_of(std::string_view tool) const {
  std::vector<ListedStep> found = steps_;
  std::erase_if(found, [tool](const ListedStep& step) { return step.tool() != tool; });
  return found;
}

const ListedStep& Transcript::step_that_writes(const fs::path& file) const {
  for (const ListedStep& step : steps_) {
    if (step.has("-o") && folder_ / step.value_of("-o") == file) return step;
  }
  throw FormatError("no step of nvcc writes {}", file.native());
}

std::vector<DevicePass> Transcript::device_passes() const {
  std::vector<DevicePass> passes;
  for (const ListedStep& cicc : steps_of("cicc")) {
    if (cicc.has("-lto")) continue;  // A second run, which writes only IR.
    const fs::path text = folder_ / required_input(cicc);
    const auto file = [&](std::string_view option) { return folder_ / cicc.value_of(option); };
    passes.push_back({architecture_of(cicc), cicc.words, preprocessor_words(text), text, file("--gen_device_file_name"),
                      file("--stub_file_name"), file("-o"), file(kModuleIdOption)});
  }

  if (passes.empty()) throw FormatError("nvcc ran no device front end");
  std::ranges::sort(passes, {}, &DevicePass::architecture);
  return passes;
}

std::vector<Target> Transcript::targets() const {
  std::vector<Target> found;
  for (const ListedStep& fatbinary : steps_of("fatbinary")) {
    for (const std::string& word : fatbinary.words) {
      if (!starts_with_any(word, {"--image3=kind=elf,", "--image3=kind=ptx,"})) continue;

      const ListedStep& step = step_that_writes(folder_ / word.substr(word.find(",file=") + 6));
      if (step.tool() == "tileiras") continue;
      if (contains(word, "kind=ptx,")) {
        found.push_back(Target::ptx(architecture_of(step)));
        continue;
      }

      const ListedStep& cicc = step_that_writes(folder_ / required_input(step));
      found.push_back({architecture_of(cicc), {value_with_prefix(step.words, "-arch=sm_")}});
    }
  }

  if (found.empty()) throw FormatError("nvcc packed no device code");
  sort_unique(found);
  return found;
}

fs::path Transcript::host_text() const {
  const std::vector<ListedStep> steps = steps_of("cudafe++");
  if (steps.empty()) throw FormatError("nvcc ran no host front end");
  return folder_ / steps.back().value_of("--gen_c_file_name");
}

// The shell gets the step's own text, as it does from nvcc.
Command Transcript::host_compile(const Strings& options, const fs::path& object) const {
  std::string shell;
  for (const ListedStep& step : steps_) {
    if (step.has("-o")) shell = step.shell;
  }

  const std::string up_to_output = shell.substr(0, shell.rfind(" -o \""));
  return {.words = {"/bin/sh", "-c",
                    fmt::format("{} {} -o {}", up_to_output, shell_line(options), shell_quote(object.native()))},
          .folder = folder_,
          .environment = {variables_.begin(), variables_.end()}};
}

std::vector<fs::path> Transcript::preprocessed_texts() const {
  std::vector<fs::path> texts;
  for (const ListedStep& step : steps_) {
    const std::optional<std::string> output = step.find("-o");
    if (step.has("-E") && output && output->ends_with(".ii")) texts.push_back(folder_ / *output);
  }
  return texts;
}

std::optional<fs::path> Transcript::dependency_file() const {
  for (const ListedStep& step : steps_) {
    if (step.shell.starts_with(kDependencyStep)) return folder_ / step.shell.substr(kDependencyStep.size());
  }
  return std::nullopt;
}

std::vector<fs::path> Transcript::temporary_files(bool with_ir) const {
  std::vector<fs::path> files;
  for (const ListedStep& step : steps_) {
    if (step.shell.starts_with("rm ")) files.emplace_back(step.shell.substr(3));
    if (with_ir && step.has("-olto")) files.emplace_back(step.value_of("-olto"));
  }
  return files;
}

bool Transcript::is_past_preprocessing() const { return !steps_.empty() && !steps_.back().has("-E"); }

bool Transcript::is_at_least(size_t major, size_t minor) const {
  const Strings parts = split(toolkit_version(), '.');
  return parts.size() > 1 && std::pair(leading_number(parts[0]), leading_number(parts[1])) >= std::pair(major, minor);
}

std::string Transcript::toolkit_version() const {
  const Strings words = device_passes()[0].preprocessor_words;
  const auto part = [&words](std::string_view name) {
    return value_with_prefix(words, fmt::format("-D__CUDACC_VER_{}__=", name));
  };
  return fmt::format("{}.{}.{}", part("MAJOR"), part("MINOR"), part("BUILD"));
}

bool Transcript::has_clang_as_host() const {
  return std::ranges::any_of(steps_of("cicc"), [](const ListedStep& step) { return step.has("--clang"); });
}

Strings Transcript::ptxas_options() const {
  Strings options;
  if (const std::vector<ListedStep> steps = steps_of("ptxas"); !steps.empty()) {
    const auto is_input = [](const std::string& word) { return word.ends_with(".ptx"); };
    const Strings& words = steps[0].words;
    options.assign(words.begin() + 1, std::find_if(words.begin() + 1, words.end(), is_input));
  } else if (const std::vector<ListedStep> packings = steps_of("fatbinary"); !packings.empty()) {
    // With only PTX targets, nvcc may run no ptxas. It still stores the options for the driver.
    constexpr std::string_view kStored = "--cmdline=";
    for (const std::string& word : packings[0].words) {
      if (word.starts_with(kStored)) options = split(word.substr(kStored.size()), ' ');
    }
  }

  std::erase_if(options, [](const std::string& word) {
    return word.starts_with("-arch=") || is_one_of(word, {"-m64", "--compile-only"});
  });
  return options;
}

std::string with_host_linker(std::string_view text, const std::function<fs::path(const std::string&)>& linker) {
  std::string changed;
  for (const std::string_view line : lines_of(text)) {
    if (line.starts_with(kStepPrefix) && contains(line, "-Wl,--start-group")) {
      const fs::path program = linker(split_shell_command(line.substr(kStepPrefix.size()))[0]);
      changed += fmt::format("{}\"{}\"{}\n", kStepPrefix, program.native(), line.substr(line.find(" -")));
    } else {
      changed += fmt::format("{}\n", line);
    }
  }
  return changed;
}

Strings floating_point_options(const Strings& cicc_words) {
  static const std::map<std::string, std::string> nvvm_spellings{
      {"-ftz=1", "-ftz=1"}, {"-prec_div=0", "-prec-div=0"}, {"-prec_sqrt=0", "-prec-sqrt=0"}, {"-fmad=0", "-fma=0"}};

  Strings options;
  for (const auto& [cicc_spelling, nvvm_spelling] : nvvm_spellings) {
    if (has(cicc_words, cicc_spelling)) options.push_back(nvvm_spelling);
  }
  return options;
}

std::string without_kernel_options(std::string_view cicc_options) {
  Strings kept;
  bool is_value = false;
  for (const std::string& word : split(cicc_options, ' ')) {
    const bool takes_value = is_one_of(word, {"-maxreg", "-split-compile", "-split-compile-extended"});
    if (!takes_value && !is_value) kept.push_back(word);
    is_value = takes_value;
  }
  return join(kept, " ");
}

}  // namespace autordc
