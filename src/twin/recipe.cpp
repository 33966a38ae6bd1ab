#include "autordc/twin/recipe.hpp"

#include "autordc/options/link_request.hpp"
#include "autordc/support/lifetime.hpp"
#include "autordc/support/log.hpp"
#include "autordc/support/settings.hpp"
#include "autordc/twin/replay.hpp"

namespace autordc {
namespace {

bool only_tunes_diagnostics(const Argument& argument) {
  return argument.is("cudafe-options") &&
         std::ranges::all_of(split(replace_all(argument.value, " ", ","), ','), [](const auto& word) {
           return !word.starts_with('-') || starts_with_any(word, {"--diag_", "--display_error_number"});
         });
}

bool is_opaque(const Argument& argument, const NvccCommand& command) {
  if (argument.option != nullptr) return argument.has_role(Role::Opaque) && !only_tunes_diagnostics(argument);
  // A forwarded option shows in the preprocessor's command. Any other is from a newer nvcc than we know.
  return !argument.is_input && !command.has("forward-unknown-to-host-compiler") && !command.has("forward-unknown-opts");
}

// The preprocessor's options, each as one word, without its input and output.
Strings joined_options(const Strings& words) {
  Strings options;
  for (size_t at = 1; at + 3 < words.size(); ++at) {
    const bool has_value =
        is_one_of(words[at], {"-D", "-U", "-I", "-isystem", "-iquote", "-idirafter", "-include", "-imacros", "-x"});
    options.push_back(words[at]);
    if (has_value) options.back() += words[++at];
  }
  return options;
}

// What the twin's nvcc adds again by itself, for its own architectures and folders.
bool is_nvccs_own(const std::string& option, const Strings& header_folders) {
  const auto names_it = [&option](const std::string& folder) {
    return option == "-I" + folder || option == "-isystem" + folder;
  };
  return is_one_of(option, {"-E", "-xc++", "-D__CUDACC__", "-D__NVCC__"}) ||
         starts_with_any(option, {"-D__CUDA_ARCH", "-D__CUDACC_VER_", "-D__CUDA_API_VER_"}) ||
         std::ranges::any_of(header_folders, names_it);
}

// The options are taken from the preprocessor's real command, which spares us imitating nvcc's quoting.
void add_preprocessor_options(const Transcript& transcript, const Strings& words, Recipe& recipe) {
  const Strings header_folders = transcript.header_folders();
  bool after_runtime_header = false;
  for (const std::string& option : joined_options(words)) {
    if (option == "-includecuda_runtime.h") {
      after_runtime_header = true;
    } else if (after_runtime_header && option.starts_with("-include")) {
      recipe.nvcc_options.push_back("--pre-include=" + option.substr(8));
    } else if (!is_nvccs_own(option, header_folders) && judge_preprocessor_option(option) != Replay::Drop) {
      recipe.preprocessor_options.push_back(option);
    }
  }
}

bool is_found_by_name(const std::string& compiler) {
  const std::optional<fs::path> used = find_program(compiler);
  const std::optional<fs::path> found = find_program(fs::path(compiler).filename().native(), trusted_program_folders());
  return used && found && is_same_file(*used, *found);
}

std::string why_not_repeatable(const NvccCommand& command, const Transcript& transcript, const SourceDigests& digests) {
  const Strings words = transcript.device_passes()[0].preprocessor_words;
  const std::string source = command.inputs()[0];
  if (digests.tells_the_time) return "it holds the date or time";
  if (!is_file(source) || is_scratch_path(source) || starts_with_any(source, {"/dev/", "/proc/"}))
    return "it is not a lasting file";
  if (!is_found_by_name(words[0])) return cat(words[0], " is not on PATH");
  if (!is_safe(CodeOptions{.ptxas = transcript.ptxas_options()})) return "of its ptxas options";
  for (const std::string& word : words) {
    if (word.find_first_of("$`") != std::string::npos) return cat("the shell expands ", word);
  }
  for (const Argument& argument : command.arguments()) {
    if (is_opaque(argument, command)) return cat("of ", argument.spelling[0]);
  }
  return {};
}

}  // namespace

CodeOptions code_options(const NvccCommand& command, const Transcript& transcript) {
  const Strings front_end = transcript.device_passes()[0].words;
  CodeOptions options{.floating_point = floating_point_options(front_end), .ptxas = transcript.ptxas_options()};
  std::ranges::copy_if(front_end, std::back_inserter(options.optimiser), is_safe_optimiser_option);

  // Those that only the link line can be trusted with are nvcc's to ignore here, as it does with -c.
  const LinkRequest request = link_request(command);
  std::ranges::copy_if(request.fatbinary, std::back_inserter(options.fatbinary), is_safe_fatbinary_option);
  std::ranges::copy_if(request.nvlink, std::back_inserter(options.nvlink), is_safe_nvlink_option);

  if (settings().lto == LtoSetting::Off) options.lto_obstacle = LtoObstacle::Setting;
  for (const Argument& argument : command.arguments()) {
    const bool is_turned_off = argument.is("Ofast-compile") && argument.value == "0";
    if (argument.has_route(Route::BarsLto) && !is_turned_off)
      options.lto_obstacle = obstacle_of_option(argument.option->name);
  }
  if (!is_safe(options)) {
    options.ptxas.clear();
    options.lto_obstacle = LtoObstacle::PtxasOptions;
  }
  return options;
}

std::optional<Recipe> make_recipe(const NvccCommand& command, const Transcript& transcript,
                                  const SourceDigests& digests, const fs::path& output) {
  const Strings words = transcript.device_passes()[0].preprocessor_words;
  Recipe recipe{fs::current_path(), output, fs::path(words[0]).filename(), {}, {}, {}, digests.code, digests.exact};
  add_preprocessor_options(transcript, words, recipe);
  for (const Argument& argument : command.arguments()) {
    if (!argument.has_role(Role::Replayed)) continue;
    const bool has_value = argument.option->takes != Takes::Nothing;
    recipe.nvcc_options.push_back(cat("--", argument.option->name, has_value ? "=" : "", argument.value));
  }
  for (const std::string& name : include_variables()) {
    if (const std::string value = environment(name.c_str()); !value.empty())
      recipe.environment.push_back(cat(name, '=', value));
  }
  std::string obstacle = why_not_repeatable(command, transcript, digests);
  if (obstacle.empty() && !is_safe(recipe, command.inputs()[0]))
    obstacle = "an option or path is not known to be harmless";
  if (obstacle.empty()) return recipe;
  log(command.inputs()[0], ": the compile cannot be repeated from a record, because ", obstacle);
  return std::nullopt;
}

}  // namespace autordc
