// Environment variables.
#pragma once

#include <filesystem>
#include <map>
#include <optional>

#include "autordc/support/text.hpp"

namespace autordc {

// Changes to the inherited environment; a missing value removes the variable.
using Environment = std::map<std::string, std::optional<std::string>>;

// The variable's value. One that is not set is empty.
std::string environment(const char* name);

// $XDG_<kind>_HOME/autordc, or the same under `below_home`; empty if neither is set.
std::filesystem::path user_folder(const char* xdg_variable, std::string_view below_home);

}  // namespace autordc
