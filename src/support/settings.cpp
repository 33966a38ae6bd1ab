#include "autordc/support/settings.hpp"

#include <link.h>

#include <array>
#include <bit>
#include <boost/algorithm/string/case_conv.hpp>
#include <cstdlib>
#include <span>

#include "autordc/support/error.hpp"
#include "autordc/support/hash.hpp"

namespace autordc {
namespace {

constexpr std::string_view kOptionPrefix = "--autordc-";

constexpr std::string_view kVariablePrefix = "AUTORDC_";

struct Setting {
  std::string_view name;    // Of its variable, after the prefix.
  std::string_view values;  // Of several, the first is the default. "1" stands for a switch.
  std::optional<std::string_view> help{};

  [[nodiscard]] std::string variable() const { return fmt::format("{}{}", kVariablePrefix, name); }
  [[nodiscard]] std::string option() const { return boost::to_lower_copy(replace_all(name, "_", "-")); }
};

constexpr auto kSettings = std::to_array<Setting>({
    {"NVCC", "PATH", "the real nvcc; by default the next one on PATH"},
    {"LTO", "auto|on|off", "link-time optimisation of joined files"},
    {"TUNING", "FILE", "link the code that tune has found fastest"},
    {"PORTABLE", "1", "objects link without their source"},
    {"EXPLICIT_RDC", "keep|optimize", R"(obey -rdc=true, or treat it as "decide for me")"},
    {"DIRECT_CALLS", "1", "speed up virtual calls in self-contained files"},
    {"SHARED", "auto|on|off", "what device code a shared library lends"},
    {"COMPILE", "steps|whole"},
    {"LAUNCHER", "CMD"},
    {"CACHE_DIR", "DIR"},
    {"CACHE_SIZE", "4G"},
    {"LOG", "F"},
    {"DISABLE", "1"},
});

// A variable that is set to nothing counts as not set.
std::optional<std::string> text_of(const Environment& typed, std::string_view name) {
  const auto* value = find_in(typed, fmt::format("{}{}", kVariablePrefix, name));
  if (value == nullptr || *value == "") return std::nullopt;
  return *value;
}

// The index of the setting's value among those that it may have. A switch's are off and on in turn.
size_t choice(const Environment& typed, std::string_view name) {
  const std::optional<std::string> value = text_of(typed, name);
  if (!value) return 0;

  const Setting& setting = *std::ranges::find(kSettings, name, &Setting::name);
  const Strings words = split(setting.values == "1" ? "0|1|off|on|false|true|no|yes" : setting.values, '|');
  const auto found = std::ranges::find(words, *value);
  if (found == words.end())
    throw Error("{} is '{}', but must be one of: {}", setting.variable(), *value, join(words, ", "));
  return static_cast<size_t>(found - words.begin());
}

bool is_on(const Environment& typed, std::string_view name) { return choice(typed, name) % 2 == 1; }

uint64_t cache_bytes(const std::string& value) {
  constexpr std::string_view kUnits = "KMGT";
  constexpr size_t kMostDigits = 12;
  const size_t digits = std::min(value.size(), value.find_first_not_of("0123456789"));
  const std::string unit = value.substr(digits);
  const size_t power = unit.empty() ? 0 : kUnits.find(static_cast<char>(std::toupper(unit[0]))) + 1;
  const bool known = unit.empty() || (power > 0 && is_one_of(unit.substr(1), {"", "B", "iB"}));

  if (digits == 0 || digits + 2 * power > kMostDigits || !known) {
    throw Error("AUTORDC_CACHE_SIZE is '{}', but must be a size such as 0, 500M or 2G", value);
  }
  return uint64_t{leading_number(value)} << (10 * power);
}

void take_option(std::string_view option, Environment& typed) {
  const std::string_view rest = option.substr(kOptionPrefix.size());
  const size_t equals = rest.find('=');
  const auto* const setting = std::ranges::find(kSettings, rest.substr(0, equals), &Setting::option);
  if (setting == kSettings.end()) {
    Strings names;
    for (const Setting& known : kSettings) names.emplace_back(known.option());
    throw Error("unknown option {}\nthe settings are: {}", option, join(names, ", "));
  }

  const bool has_value = equals != std::string_view::npos;
  if (!has_value && setting->values != "1") throw Error("{} needs a value, as in {}=VALUE", option, option);
  typed[setting->variable()] = has_value ? rest.substr(equals + 1) : "1";
}

// The program comes first among the loaded files, and its notes hold the linker's digest of all the rest.
int add_notes_of_program(dl_phdr_info* program, size_t /*size*/, void* hasher) {
  for (const Elf64_Phdr& segment : std::span(program->dlpi_phdr, program->dlpi_phnum)) {
    const auto* const start = std::bit_cast<const char*>(program->dlpi_addr + segment.p_vaddr);
    if (segment.p_type == PT_NOTE) static_cast<Hasher*>(hasher)->add(std::string_view(start, segment.p_memsz));
  }
  return 1;
}

}  // namespace

Environment settings_in_environment() {
  Environment typed;
  for (const Setting& setting : kSettings) {
    if (const char* value = std::getenv(setting.variable().c_str())) typed[setting.variable()] = value;
  }
  return typed;
}

Strings take_setting_options(const Strings& arguments, Environment& typed) {
  Strings others;
  for (const std::string& argument : arguments) {
    if (argument.starts_with(kOptionPrefix)) {
      take_option(argument, typed);
    } else {
      others.push_back(argument);
    }
  }
  return others;
}

Settings read_settings(const Environment& typed) {
  const std::optional<std::string> cache = text_of(typed, "CACHE_DIR");
  return {.nvcc = text_of(typed, "NVCC"),
          .lto = static_cast<LtoSetting>(choice(typed, "LTO")),
          .tuning_file = text_of(typed, "TUNING"),
          .portable = is_on(typed, "PORTABLE"),
          .optimize_explicit_rdc = is_on(typed, "EXPLICIT_RDC"),
          .direct_calls = is_on(typed, "DIRECT_CALLS"),
          .shared = static_cast<SharedSetting>(choice(typed, "SHARED")),
          .runs_nvcc_whole = is_on(typed, "COMPILE"),
          .launcher = text_of(typed, "LAUNCHER"),
          .cache_folder = cache ? std::filesystem::absolute(*cache) : user_folder("XDG_CACHE_HOME", ".cache"),
          .cache_bytes = cache_bytes(text_of(typed, "CACHE_SIZE").value_or("4G")),
          .disabled = is_on(typed, "DISABLE")};
}

std::string settings_help() {
  std::string lines;
  Strings others;
  for (const Setting& setting : kSettings) {
    const std::string form = fmt::format("{}={}", setting.name, setting.values);
    if (setting.help) {
      lines += fmt::format("  {:<29}{}\n", form, *setting.help);
    } else {
      others.push_back(form);
    }
  }
  return fmt::format("{}  {}\n", lines, join(others, " "));
}

std::optional<std::string> log_file(const Environment& typed) { return text_of(typed, "LOG"); }

std::string_view version() { return AUTORDC_VERSION; }

const std::string& build_id() {
  static const std::string id = [] {
    Hasher notes;
    dl_iterate_phdr(add_notes_of_program, &notes);
    return notes.digest();
  }();
  return id;
}

}  // namespace autordc
