// Each setting is both AUTORDC_NAME in the environment and --autordc-name= on the command line.
#pragma once

#include <cstdint>
#include <filesystem>

#include "autordc/support/environment.hpp"

namespace autordc {

enum class LtoSetting { Auto, On, Off };
enum class SharedSetting { Auto, On, Off };

struct Settings {
  std::optional<std::string> nvcc;
  LtoSetting lto = LtoSetting::Auto;
  std::optional<std::string> tuning_file;
  bool portable = false;
  bool optimize_explicit_rdc = false;
  bool direct_calls = false;
  SharedSetting shared = SharedSetting::Auto;
  bool runs_nvcc_whole = false;
  std::optional<std::string> launcher;
  std::optional<std::filesystem::path> cache_folder;
  uint64_t cache_bytes = 0;
  bool disabled = false;
};

// The AUTORDC_ variables that are set, as the user typed them.
Environment settings_in_environment();

// Moves the --autordc- options into `typed`, under the names of their variables. Returns the other words.
Strings take_setting_options(const Strings& arguments, Environment& typed);

// Throws an Error that names a wrong value, and the right ones.
Settings read_settings(const Environment& typed);

// AUTORDC_LOG, which is needed before the others are judged.
std::optional<std::string> log_file(const Environment& typed);

// Their lines in `autordc help`.
std::string settings_help();

std::string_view version();

// Tells two builds of one release apart.
const std::string& build_id();

}  // namespace autordc
