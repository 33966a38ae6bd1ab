#include "autordc/support/settings.hpp"

#include <cstdlib>

#include "autordc/support/error.hpp"

namespace autordc {
namespace {

constexpr std::string_view kOptionPrefix = "--autordc-";

// The index of the variable's value among `words`; the first is the default.
size_t choice(const char* name, const Strings& words) {
  const std::string value = environment(name);
  if (value.empty()) return 0;
  const auto found = std::ranges::find(words, value);
  if (found == words.end()) throw Error(name, " is '", value, "', but must be one of: ", join(words, ", "));
  return static_cast<size_t>(found - words.begin());
}

bool is_on(const char* name) { return choice(name, {"0", "1", "off", "on", "false", "true", "no", "yes"}) % 2 == 1; }

uint64_t cache_bytes() {
  constexpr std::string_view kUnits = "KMGT";
  constexpr size_t kMostDigits = 12;
  const std::string value = environment("AUTORDC_CACHE_SIZE");
  if (value.empty()) return uint64_t{2} << 30U;
  const size_t digits = std::min(value.size(), value.find_first_not_of("0123456789"));
  const std::string unit = value.substr(digits);
  const size_t power = unit.empty() ? 0 : kUnits.find(static_cast<char>(std::toupper(unit[0]))) + 1;
  const bool known = unit.empty() || (power > 0 && is_one_of(unit.substr(1), {"", "B", "iB"}));
  if (digits == 0 || digits + 2 * power > kMostDigits || !known) {
    throw Error("AUTORDC_CACHE_SIZE is '", value, "', but must be a size such as 0, 500M or 2G");
  }
  return uint64_t{leading_number(value)} << (10 * power);
}

void export_option(std::string_view option) {
  const std::string_view rest = option.substr(kOptionPrefix.size());
  const size_t equals = rest.find('=');
  const std::string name(rest.substr(0, equals));
  const Strings names{"nvcc",     "lto",       "portable",   "explicit-rdc", "direct-calls", "compile",
                      "launcher", "cache-dir", "cache-size", "log",          "disable"};
  if (!has(names, name)) throw Error("unknown option ", option, "\nthe settings are: ", join(names, ", "));
  if (equals == std::string_view::npos && !is_one_of(name, {"portable", "direct-calls", "disable"})) {
    throw Error(option, " needs a value, as in ", option, "=VALUE");
  }
  std::string variable = "AUTORDC_";
  for (const char c : name) variable += c == '-' ? '_' : static_cast<char>(std::toupper(c));
  setenv(variable.c_str(), equals == std::string_view::npos ? "1" : std::string(rest.substr(equals + 1)).c_str(), 1);
}

}  // namespace

std::string environment(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

Strings export_setting_options(const Strings& arguments) {
  Strings others;
  for (const std::string& argument : arguments) {
    if (argument.starts_with(kOptionPrefix)) {
      export_option(argument);
    } else {
      others.push_back(argument);
    }
  }
  return others;
}

std::filesystem::path user_folder(const char* xdg_variable, std::string_view below_home) {
  const std::filesystem::path chosen = environment(xdg_variable);
  if (chosen.is_absolute()) return chosen / "autordc";
  const std::filesystem::path home = environment("HOME");
  return home.is_absolute() ? home / below_home / "autordc" : "";
}

Settings read_settings() {
  const std::string cache = environment("AUTORDC_CACHE_DIR");
  return {.nvcc = environment("AUTORDC_NVCC"),
          .lto = static_cast<LtoSetting>(choice("AUTORDC_LTO", {"auto", "on", "off"})),
          .portable = is_on("AUTORDC_PORTABLE"),
          .optimize_explicit_rdc = choice("AUTORDC_EXPLICIT_RDC", {"keep", "optimize"}) == 1,
          .direct_calls = is_on("AUTORDC_DIRECT_CALLS"),
          .runs_nvcc_whole = choice("AUTORDC_COMPILE", {"steps", "whole"}) == 1,
          .launcher = environment("AUTORDC_LAUNCHER"),
          .cache_folder = cache.empty() ? user_folder("XDG_CACHE_HOME", ".cache") : std::filesystem::absolute(cache),
          .cache_bytes = cache_bytes(),
          .disabled = is_on("AUTORDC_DISABLE")};
}

const Settings& settings() {
  static const Settings instance = read_settings();
  return instance;
}

std::string_view version() { return AUTORDC_VERSION; }

}  // namespace autordc
