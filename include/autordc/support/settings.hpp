// Each setting is both AUTORDC_NAME in the environment and --autordc-name= on the command line.
#pragma once

#include <cstdint>
#include <filesystem>

#include "autordc/support/environment.hpp"

namespace autordc {

enum class LtoSetting { Auto, On, Off };
enum class SharedSetting { Auto, On, Off };

struct Settings {
  std::string nvcc;
  LtoSetting lto = LtoSetting::Auto;
  std::string tuning_file;
  bool portable = false;
  bool optimize_explicit_rdc = false;
  bool direct_calls = false;
  SharedSetting shared = SharedSetting::Auto;
  bool runs_nvcc_whole = false;
  std::string launcher;
  std::filesystem::path cache_folder;  // Empty when there is nowhere to keep one.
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
std::string log_file(const Environment& typed);

std::string_view version();

// Tells two builds of one release apart.
const std::string& build_id();

}  // namespace autordc
