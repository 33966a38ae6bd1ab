#include "autordc/support/settings.hpp"

#include <link.h>

#include <array>
#include <bit>
#include <cstdlib>
#include <span>

#include "autordc/support/error.hpp"
#include "autordc/support/hash.hpp"

namespace autordc {
namespace {

constexpr std::string_view kOptionPrefix = "--autordc-";

struct Setting {
  std::string_view option;  // After the prefix.
  const char* variable;
  bool is_switch = false;  // The option needs no value.
};

constexpr Setting kNvcc{"nvcc", "AUTORDC_NVCC"};
constexpr Setting kLto{"lto", "AUTORDC_LTO"};
constexpr Setting kTuning{"tuning", "AUTORDC_TUNING"};
constexpr Setting kPortable{"portable", "AUTORDC_PORTABLE", true};
constexpr Setting kExplicitRdc{"explicit-rdc", "AUTORDC_EXPLICIT_RDC"};
constexpr Setting kDirectCalls{"direct-calls", "AUTORDC_DIRECT_CALLS", true};
constexpr Setting kShared{"shared", "AUTORDC_SHARED"};
constexpr Setting kCompile{"compile", "AUTORDC_COMPILE"};
constexpr Setting kLauncher{"launcher", "AUTORDC_LAUNCHER"};
constexpr Setting kCacheFolder{"cache-dir", "AUTORDC_CACHE_DIR"};
constexpr Setting kCacheSize{"cache-size", "AUTORDC_CACHE_SIZE"};
constexpr Setting kLog{"log", "AUTORDC_LOG"};
constexpr Setting kDisable{"disable", "AUTORDC_DISABLE", true};

constexpr std::array kSettings{kNvcc,    kLto,      kTuning,      kPortable,  kExplicitRdc, kDirectCalls, kShared,
                               kCompile, kLauncher, kCacheFolder, kCacheSize, kLog,         kDisable};

std::string text_of(const Environment& typed, const Setting& setting) {
  const auto found = typed.find(setting.variable);
  return found == typed.end() ? "" : found->second.value_or("");
}

// The index of the setting's value among `words`; the first is the default.
size_t choice(const Environment& typed, const Setting& setting, const Strings& words) {
  const std::string value = text_of(typed, setting);
  if (value.empty()) return 0;

  const auto found = std::ranges::find(words, value);
  if (found == words.end())
    throw Error("{} is '{}', but must be one of: {}", setting.variable, value, join(words, ", "));
  return static_cast<size_t>(found - words.begin());
}

bool is_on(const Environment& typed, const Setting& setting) {
  return choice(typed, setting, {"0", "1", "off", "on", "false", "true", "no", "yes"}) % 2 == 1;
}

uint64_t cache_bytes(const std::string& value) {
  constexpr std::string_view kUnits = "KMGT";
  constexpr size_t kMostDigits = 12;
  if (value.empty()) return uint64_t{4} << 30U;

  const size_t digits = std::min(value.size(), value.find_first_not_of("0123456789"));
  const std::string unit = value.substr(digits);
  const size_t power = unit.empty() ? 0 : kUnits.find(static_cast<char>(std::toupper(unit[0]))) + 1;
  const bool known = unit.empty() || (power > 0 && is_one_of(unit.substr(1), {"", "B", "iB"}));

  if (digits == 0 || digits + 2 * power > kMostDigits || !known) {
    throw Error("{} is '{}', but must be a size such as 0, 500M or 2G", kCacheSize.variable, value);
  }
  return uint64_t{leading_number(value)} << (10 * power);
}

void take_option(std::string_view option, Environment& typed) {
  const std::string_view rest = option.substr(kOptionPrefix.size());
  const size_t equals = rest.find('=');
  const auto* const setting = std::ranges::find(kSettings, rest.substr(0, equals), &Setting::option);
  if (setting == kSettings.end()) {
    Strings names;
    for (const Setting& known : kSettings) names.emplace_back(known.option);
    throw Error("unknown option {}\nthe settings are: {}", option, join(names, ", "));
  }

  const bool has_value = equals != std::string_view::npos;
  if (!has_value && !setting->is_switch) throw Error("{} needs a value, as in {}=VALUE", option, option);
  typed[setting->variable] = has_value ? rest.substr(equals + 1) : "1";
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
    if (const char* value = std::getenv(setting.variable)) typed[setting.variable] = value;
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
  const std::string cache = text_of(typed, kCacheFolder);
  return {.nvcc = text_of(typed, kNvcc),
          .lto = static_cast<LtoSetting>(choice(typed, kLto, {"auto", "on", "off"})),
          .tuning_file = text_of(typed, kTuning),
          .portable = is_on(typed, kPortable),
          .optimize_explicit_rdc = choice(typed, kExplicitRdc, {"keep", "optimize"}) == 1,
          .direct_calls = is_on(typed, kDirectCalls),
          .shared = static_cast<SharedSetting>(choice(typed, kShared, {"auto", "on", "off"})),
          .runs_nvcc_whole = choice(typed, kCompile, {"steps", "whole"}) == 1,
          .launcher = text_of(typed, kLauncher),
          .cache_folder = cache.empty() ? user_folder("XDG_CACHE_HOME", ".cache") : std::filesystem::absolute(cache),
          .cache_bytes = cache_bytes(text_of(typed, kCacheSize)),
          .disabled = is_on(typed, kDisable)};
}

std::string log_file(const Environment& typed) { return text_of(typed, kLog); }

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
