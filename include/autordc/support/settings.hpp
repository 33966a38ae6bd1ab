// Each setting is both AUTORDC_NAME in the environment and --autordc-name= on the command line.
#pragma once

#include <cstdint>
#include <filesystem>

#include "autordc/support/text.hpp"

namespace autordc {

enum class LtoSetting { Auto, On, Off };

struct Settings {
  std::string nvcc;
  LtoSetting lto = LtoSetting::Auto;
  bool portable = false;
  bool optimize_explicit_rdc = false;
  bool direct_calls = false;
  bool runs_nvcc_whole = false;
  std::string launcher;
  std::filesystem::path cache_folder;  // Empty when there is nowhere to keep one.
  uint64_t cache_bytes = 0;
  bool disabled = false;
};

// The variable's value, or nothing.
std::string environment(const char* name);

// Moves the --autordc- options into the environment, where the linker hook sees them too. Returns the other words.
Strings export_setting_options(const Strings& arguments);

Settings read_settings();

// read_settings(), once.
const Settings& settings();

// $XDG_<kind>_HOME/autordc, or the same under `below_home`; empty if neither is set.
std::filesystem::path user_folder(const char* xdg_variable, std::string_view below_home);

std::string_view version();

}  // namespace autordc
