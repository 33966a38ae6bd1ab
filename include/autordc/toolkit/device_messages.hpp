// Reads what nvlink and ptxas print.
#pragma once

#include "autordc/support/text.hpp"

namespace autordc {

// `text` without what is said only because of how autordc uses the tools, and without repeated warnings.
std::string without_notes_on_our_doing(std::string_view text);

bool has_nvlink_warning(std::string_view text);

// Whether nvlink, which names all that are missing, misses a symbol.
bool has_undefined_reference(std::string_view errors);

// The mangled names that either tool misses.
Strings missing_symbols(std::string_view errors);

// Whether the front end refuses a launch from the device in a whole-program file.
bool asks_for_separate_compilation(std::string_view errors);

Strings duplicate_symbols(std::string_view errors);

// A kernel whose launch bounds or register cap leave too few registers for a function that it calls.
struct RegisterShortage {
  std::string kernel;
  size_t allowed;
  std::string function;
  size_t needed;
};

std::vector<RegisterShortage> register_shortages(std::string_view errors);

}  // namespace autordc
