#include "autordc/twin/replay.hpp"

#include <regex>

#include "autordc/options/nvcc_table.hpp"
#include "autordc/support/files.hpp"

namespace autordc {
namespace {

std::string_view option_name(std::string_view option) {
  option = option.substr(0, option.find('='));
  return option.substr(std::min(option.size(), option.find_first_not_of('-')));
}

// For the options that start with -f or -m.
Replay judge_code_option(std::string_view option) {
  const std::string_view name = option_name(option);

  if (starts_with_any(name,
                      {"fdiagnostics", "fcolor", "fmessage", "fmax-errors", "fprofile", "fdebug", "ftest-coverage",
                       "fstack-usage", "flto", "frandom-seed", "fuse-ld", "ferror-limit", "ftemplate-backtrace"})) {
    return Replay::Drop;
  }
  if (is_one_of(name, {"ffile-prefix-map", "fmacro-prefix-map"})) return Replay::Keep;
  if (starts_with_any(name, {"fdump", "fplugin", "fpass", "fmodule", "fpch", "ftime", "fsave", "fopt", "fcallgraph",
                             "fcompare", "fdeps", "fproc", "fcrash", "fno-integrated", "mllvm", "module"})) {
    return Replay::Unsafe;
  }

  const bool may_have_value =
      starts_with_any(name, {"m", "falign-"}) ||
      is_one_of(name, {"fvisibility",          "fsanitize",           "fno-sanitize",     "fno-sanitize-recover",
                       "fsanitize-recover",    "fabi-version",        "fopenmp",          "ffp-contract",
                       "ftemplate-depth",      "fconstexpr-depth",    "fcf-protection",   "ftls-model",
                       "fexcess-precision",    "finput-charset",      "fexec-charset",    "ftrivial-auto-var-init",
                       "fzero-call-used-regs", "fstrict-flex-arrays", "fvect-cost-model", "finline-limit"});
  return is_plain(option, "-+=.,") && (may_have_value || !contains(option, "=")) ? Replay::Keep : Replay::Unsafe;
}

// ptxas's options that name no file, by both their names.
constexpr std::string_view kSafePtxasOptions =
    " v verbose w disable-warnings Werror O O0 O1 O2 O3 O4 opt-level maxrregcount g device-debug"
    " dont-merge-basicblocks no-bb-merge return-at-end ret-end generate-line-info lineinfo dlcm def-load-cache dscm"
    " def-store-cache flcm force-load-cache fscm force-store-cache allow-expensive-optimizations fmad"
    " register-usage-level regUsageLevel Ofast-compile Ofc device-stack-protector split-compile"
    " disable-optimizer-constants disable-optimizer-consts sp-bounds-check maxntid minnctapersm"
    " override-directive-values optimize-float-atomics opt-fp-atomics legacy-bar-warp-wide-behavior"
    " make-errors-visible-at-exit compiler-annotations annotate g-tensor-memory-access-check g-tmem-access-check"
    " gno-tensor-memory-access-check gno-tmem-access-check ";

bool is_safe_ptxas_word(std::string_view word) {
  if (!is_plain(word, "-=")) return false;
  const std::string_view name = option_name(word);
  return !word.starts_with('-') || starts_with_any(name, {"warn", "suppress-"}) ||
         contains(kSafePtxasOptions, fmt::format(" {} ", name));
}

}  // namespace

Replay judge_preprocessor_option(std::string_view option) {
  for (const std::string_view prefix :
       {"-D", "-U", "-I", "-isystem", "-iquote", "-idirafter", "-include", "-imacros", "--sysroot="}) {
    if (!option.starts_with(prefix)) continue;

    // The compiler's driver splits these from their values, and would then read "@name" as more options.
    const std::string_view value = option.substr(prefix.size());
    return value.empty() || starts_with_any(value, {"@", "-", "=@"}) ? Replay::Unsafe : Replay::Keep;
  }

  if (starts_with_any(option, {"-Wp,", "-gcc", "-gen"})) return Replay::Unsafe;
  if (is_one_of(option, {"-Wdeprecated", "-Wno-deprecated"})) return Replay::Keep;  // They set a macro.
  if (starts_with_any(option, {"-W", "-g", "-pedantic", "-L", "-l"}) ||
      is_one_of(option, {"-w", "-pipe", "-pg", "--coverage", "-shared", "-rdynamic", "-pie", "-no-pie"})) {
    return Replay::Drop;
  }
  if (starts_with_any(option, {"-f", "-m"})) return judge_code_option(option);

  const bool is_known = starts_with_any(option, {"-O", "-std=", "-stdlib=", "--param=", "--target="}) ||
                        is_one_of(option, {"-pthread", "-ansi", "-nostdinc", "-nostdinc++"});
  return is_known && is_plain(option, "-+=") ? Replay::Keep : Replay::Unsafe;
}

bool is_safe_nvcc_option(std::string_view option) {
  constexpr std::string_view kInclude = "--pre-include=";
  if (option.starts_with(kInclude)) return is_safe_path(option.substr(kInclude.size())) && !contains(option, ",");
  if (option.starts_with("--frandom-seed=")) return is_plain(option, "-=");

  const auto* const found = std::ranges::find(kNvccOptions, option_name(option), &NvccOption::name);
  if (!option.starts_with("--") || found == kNvccOptions.end() || found->role != Role::Replayed) return false;
  return contains(option, "=") == (found->takes != Takes::Nothing) && is_plain(option, "-+=,");
}

bool is_safe_path(std::string_view path) {
  const auto is_special = [](char c) {
    return has(std::string_view("$`\"\\"), c) || static_cast<unsigned char>(c) < ' ';
  };
  return !path.empty() && !starts_with_any(path, {"-", "@"}) && std::ranges::none_of(path, is_special);
}

bool is_compiler_name(std::string_view name) {
  static const std::regex pattern(
      R"(((x86_64|aarch64|powerpc64le)(-\w+){1,3}-)?(gcc|g\+\+|cc|c\+\+|clang|clang\+\+)(-[0-9.]+)?)");
  return name.size() < 100 && std::regex_match(name.begin(), name.end(), pattern);
}

bool is_host_compiler_name(std::string_view name) {
  const std::string_view wrapper = name.substr(0, name.find('.'));
  const bool is_mpis = is_one_of(wrapper, {"mpicc", "mpicxx", "mpic++", "mpiCC", "mpigcc", "mpigxx"}) &&
                       is_one_of(name.substr(wrapper.size()), {"", ".openmpi", ".mpich"});
  return is_mpis || is_compiler_name(name);
}

bool is_safe_optimiser_option(std::string_view word) {
  return word.starts_with("-jump-table-density=") && is_plain(word, "-=");
}

bool is_safe_fatbinary_option(std::string_view word) {
  if (!word.starts_with('-') || !is_plain(word, "-=")) return false;
  if (is_one_of(option_name(word), {"compress", "compress-mode"})) return contains(word, "=");
  return is_one_of(option_name(word), {"compress-all", "concat"});
}

bool is_safe_nvlink_option(std::string_view word) {
  return word.starts_with('-') && is_plain(word, "-") &&
         is_one_of(option_name(word), {"w", "disable-warnings", "disable-infos", "suppress-stack-size-warning",
                                       "suppress-arch-warning", "suppress-debug-info", "preserve-relocs"});
}

bool is_safe(const CodeOptions& options) {
  const auto is_floating_point_option = [](const std::string& word) {
    return is_one_of(word, {"-ftz=1", "-prec-div=0", "-prec-sqrt=0", "-fma=0"});
  };
  return std::ranges::all_of(options.ptxas, is_safe_ptxas_word) &&
         std::ranges::all_of(options.floating_point, is_floating_point_option) &&
         std::ranges::all_of(options.optimiser, is_safe_optimiser_option) &&
         std::ranges::all_of(options.fatbinary, is_safe_fatbinary_option) &&
         std::ranges::all_of(options.nvlink, is_safe_nvlink_option);
}

bool is_safe(const Recipe& recipe, std::string_view source) {
  const auto is_include_variable = [](const std::string& entry) {
    return contains(entry, "=") && has(kIncludeVariables, entry.substr(0, entry.find('=')));
  };

  return is_safe_path(source) && is_safe_path(recipe.folder) && is_host_compiler_name(recipe.host_compiler) &&
         std::ranges::all_of(recipe.preprocessor_options, is_kept_option) &&
         std::ranges::all_of(recipe.nvcc_options, is_safe_nvcc_option) &&
         std::ranges::all_of(recipe.environment, is_include_variable);
}

Strings trusted_program_folders() {
  Strings folders = program_folders();
  std::erase_if(folders, [](const std::string& folder) { return !folder.starts_with('/'); });
  return folders;
}

}  // namespace autordc
