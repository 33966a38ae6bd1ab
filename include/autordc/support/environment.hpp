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

// Asks the C library to give a compiler huge pages, where the kernel hands them out on request. It touches hundreds of
// megabytes once, so the faults of small pages are a tenth of its time. What the user has set comes last, and holds.
void ask_for_huge_pages(Environment& variables);

// $XDG_<kind>_HOME/autordc, or the same under `below_home`. Nothing if neither is set.
std::optional<std::filesystem::path> user_folder(const char* xdg_variable, std::string_view below_home);

}  // namespace autordc
