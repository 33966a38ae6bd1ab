#include "autordc/twin/recipe.hpp"

#include "autordc/options/link_request.hpp"
#include "autordc/support/hash.hpp"
#include "autordc/support/log.hpp"
#include "autordc/twin/replay.hpp"

namespace autordc {
namespace {

bool only_tunes_diagnostics(const Argument& argument) {
  return argument.is("cudafe-options") &&
         std::ranges::all_of(split(replace_all(argument.value, " ", ","), ','), [](const auto& word) {
           return !word.starts_with('-') || starts_with_any(word, {"--diag_", "--display_error_number"});
         });
}

// Whether the argument may shape device code in a way that a recipe cannot repeat.
bool is_opaque(const Argument& argument, const NvccCommand& command) {
  if (argument.option != nullptr) return argument.has_role(Role::Opaque) && !only_tunes_diagnostics(argument);

  // A forwarded option shows in the preprocessor's command. Any other is from a newer nvcc than we know.
  return !argument.is_input && !command.has("forward-unknown-to-host-compiler") && !command.has("forward-unknown-opts");
}

// The preprocessor's options, each as one word. The last three words are left out: the input, -o and the output.
Strings options_as_words(const Strings& words) {
  Strings options;
  for (size_t at = 1; at + 3 < words.size(); ++at) {
    const bool has_value =
        is_one_of(words[at], {"-D", "-U", "-I", "-isystem", "-iquote", "-idirafter", "-include", "-imacros", "-x"});
    options.push_back(words[at]);
    if (has_value) options.back() += words[++at];
    if (options.back() == "--param") options.back() += '=' + words[++at];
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

// Hardening flags come as -Wp,-D_FORTIFY_SOURCE=2.
Strings without_wp(const Strings& options) {
  const auto is_macro = [](const std::string& part) { return part.size() > 2 && starts_with_any(part, {"-D", "-U"}); };
  Strings plain;
  for (const std::string& option : options) {
    Strings parts;
    if (option.starts_with("-Wp,")) parts = split(option.substr(4), ',');
    if (parts.empty() || !std::ranges::all_of(parts, is_macro)) parts = {option};
    append(plain, parts);
  }
  return plain;
}

// The options are taken from the preprocessor's real command, which spares us imitating nvcc's quoting.
void add_preprocessor_options(const Strings& options, Recipe& recipe) {
  bool after_runtime_header = false;
  for (const std::string& option : options) {
    if (option == "-includecuda_runtime.h") {
      after_runtime_header = true;
    } else if (after_runtime_header && option.starts_with("-include")) {
      recipe.nvcc_options.push_back("--pre-include=" + option.substr(8));
    } else if (is_kept_option(option)) {
      recipe.preprocessor_options.push_back(option);
    }
    if (option.starts_with("-g")) recipe.has_host_debug_information = option != "-g0";
  }
}

void add_nvcc_options(const NvccCommand& command, Recipe& recipe) {
  for (const Argument& argument : command.arguments()) {
    if (!argument.has_role(Role::Replayed)) continue;
    const std::string_view equals = argument.option->takes == Takes::Nothing ? "" : "=";
    recipe.nvcc_options.push_back(fmt::format("--{}{}{}", argument.option->name, equals, argument.value));
  }

  // A seed is often a path, which is not safe to repeat, so a number stands in for it.
  if (const std::optional<std::string> seed = command.value("frandom-seed"))
    recipe.nvcc_options.push_back("--frandom-seed=0x" + digest_of(*seed).substr(0, 7));
}

bool is_found_by_name(const std::string& compiler) {
  const std::string name = fs::path(compiler).filename();
  const std::optional<fs::path> used = find_program(compiler);
  const std::optional<fs::path> found = find_program(name, trusted_program_folders());
  return is_host_compiler_name(name) && used && found && is_same_file(*used, *found);
}

// The twin gets the date and time that the file's own code has. Nothing if it is not clear which those are.
std::optional<Strings> time_definitions(const SourceDigests& digests) {
  std::set<std::string_view> macros;
  Strings definitions;
  for (const std::string& literal : digests.times) {
    if (!macros.insert(time_macro_of(literal)).second) return std::nullopt;
    definitions.push_back(fmt::format("-D{}={}", time_macro_of(literal), literal));
  }
  return definitions;
}

// A recipe leaves out the options that it does not know, and names a compiler on PATH in place of another. Whether
// the text is then still the same is tried now, which costs far less than a twin. Nothing if the trial fails.
std::optional<SourceDigests> try_preprocessor(const Context& context, const Transcript& transcript,
                                              const Recipe& recipe, const Strings& times,
                                              const std::optional<fs::path>& root) {
  const std::optional<fs::path> compiler = find_program(recipe.host_compiler, trusted_program_folders());
  if (!compiler) return std::nullopt;

  std::vector<fs::path> texts;
  for (const DevicePass& pass : transcript.device_passes()) {
    Strings words{*compiler, "-w"};
    append(words, repeatable_options(pass.preprocessor_words));
    append(words, times);

    const std::string& source = pass.preprocessor_words[pass.preprocessor_words.size() - 3];
    append(words, {"-E", source, "-o", texts.emplace_back(context.scratch().new_folder() / "trial.ii")});
    if (!context.run({.words = words}).succeeded()) return std::nullopt;
  }
  return digest_sources(transcript, texts, root);
}

std::string linked_folder_of(const fs::path& source) {
  if (source.is_absolute() || !fs::is_symlink(source)) return {};

  const std::string target = fs::absolute(source.parent_path() / fs::read_symlink(source)).lexically_normal();
  const std::string ending = '/' + source.lexically_normal().native();
  return target.ends_with(ending) ? target.substr(0, target.size() - ending.size()) : "";
}

}  // namespace

std::optional<std::string> unknown_device_option(const NvccCommand& command, const Transcript& transcript) {
  if (!is_safe(CodeOptions{.ptxas = transcript.ptxas_options()})) return "its ptxas options";
  if (!trim(transcript.variable("CUDAFE_FLAGS")).empty()) return "CUDAFE_FLAGS";

  for (const Argument& argument : command.arguments()) {
    if (is_opaque(argument, command)) return argument.spelling[0];
  }
  return std::nullopt;
}

Strings joined_options(const Strings& words) { return without_wp(options_as_words(words)); }

Strings repeatable_options(const Strings& preprocessor_words) {
  Strings options = joined_options(preprocessor_words);
  std::erase_if(options, [](const std::string& option) { return !is_kept_option(option) && option != "-xc++"; });
  return options;
}

CodeOptions code_options(const NvccCommand& command, const Transcript& transcript, LtoSetting lto) {
  const Strings front_end = transcript.device_passes()[0].words;
  CodeOptions options{.floating_point = floating_point_options(front_end), .ptxas = transcript.ptxas_options()};
  std::ranges::copy_if(front_end, std::back_inserter(options.optimiser), is_safe_optimiser_option);

  // A record may hold only the safe options for these two tools. The others can be trusted only on the link line, and
  // are ignored here, as nvcc ignores them with -c.
  const LinkRequest request = link_request(command);
  std::ranges::copy_if(request.fatbinary, std::back_inserter(options.fatbinary), is_safe_fatbinary_option);
  std::ranges::copy_if(request.nvlink, std::back_inserter(options.nvlink), is_safe_nvlink_option);

  if (lto == LtoSetting::Off) options.lto_obstacle = LtoObstacle::Setting;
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

std::optional<MadeRecipe> make_recipe(const Context& context, const NvccCommand& command, const Transcript& transcript,
                                      const SourceDigests& digests, const fs::path& output,
                                      const std::optional<fs::path>& root) {
  const std::string source = command.inputs()[0];
  const auto give_up = [&source](std::string_view reason) {
    log("{}: the compile cannot be repeated from a record, because {}", source, reason);
    return std::nullopt;
  };

  if (!is_file(source) || is_scratch_path(source) || starts_with_any(source, {"/dev/", "/proc/"}))
    return give_up("it is not a lasting file");
  if (const auto option = unknown_device_option(command, transcript)) return give_up("of " + *option);
  const std::optional<Strings> times = time_definitions(digests);
  if (!times) return give_up("it holds several dates or times");

  const Strings preprocessor_words = transcript.device_passes()[0].preprocessor_words;
  const Strings header_folders = transcript.header_folders();
  Strings options = joined_options(preprocessor_words);
  const bool has_wp_options = options != options_as_words(preprocessor_words);
  std::erase_if(options, [&](const std::string& option) { return is_nvccs_own(option, header_folders); });
  const bool has_own_compiler = is_found_by_name(preprocessor_words[0]);

  Recipe recipe;
  recipe.folder = fs::current_path();
  recipe.output = output;
  recipe.host_compiler = transcript.has_clang_as_host() ? "clang++" : "g++";
  if (has_own_compiler) recipe.host_compiler = fs::path(preprocessor_words[0]).filename();
  recipe.code_digest = digests.code;
  recipe.exact_digest = digests.exact;
  recipe.linked_folder = linked_folder_of(source);
  add_preprocessor_options(options, recipe);
  append(recipe.preprocessor_options, *times);
  add_nvcc_options(command, recipe);
  for (const char* name : kIncludeVariables) {
    if (!environment(name).empty()) recipe.environment.push_back(fmt::format("{}={}", name, environment(name)));
  }
  if (!is_safe(recipe, source)) return give_up("an option or path is not known to be harmless");

  // If the recipe repeats the preprocessor's command as it was, it needs no trial.
  const auto is_known = [](const std::string& option) {
    return judge_preprocessor_option(option) != Replay::Unsafe && option.find_first_of("$`") == std::string::npos;
  };
  const bool has_all_host_options = has_own_compiler && std::ranges::all_of(options, is_known);
  if (has_all_host_options && times->empty() && !has_wp_options) return MadeRecipe{recipe, true};

  const std::optional<SourceDigests> trial = try_preprocessor(context, transcript, recipe, *times, root);
  if (!trial || trial->timeless != digests.timeless)
    return give_up(has_own_compiler ? "a host option shapes its text"
                                    : preprocessor_words[0] + " is no compiler on PATH");

  recipe.code_digest = trial->code;
  return MadeRecipe{recipe, has_all_host_options};
}

}  // namespace autordc
