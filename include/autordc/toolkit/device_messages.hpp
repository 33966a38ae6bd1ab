// Reads what nvlink and ptxas print. They speak only English, and quote the symbols that they mean.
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

// Whether nvlink says that this file is the one that misses the symbol.
bool names_user(std::string_view errors, std::string_view symbol, std::string_view file);

Strings duplicate_symbols(std::string_view errors);

bool has_constant_overflow(std::string_view errors);

// Whether nvlink says that the files' symbols or constants do not fit together.
bool has_clash(std::string_view errors);

// Whether nvlink warns that an object has no code for the link's architecture.
bool leaves_out_code(std::string_view errors);

// It is all that nvlink says when it cannot load libnvvm.
bool has_elflink_error(std::string_view errors);

bool has_ptxas_error(std::string_view errors);

// Whether ptxas refuses a whole program that takes the address of an extern function, as a vtable may.
bool lacks_function_for_address(std::string_view errors);

// What either tool says of code that it cannot read.
enum class CodeOrigin { NoComplaint, NewerToolkit, OtherToolkit };

CodeOrigin origin_of_refused_code(std::string_view errors);

// Both tools quote mangled names.
std::string with_names_demangled(std::string_view errors);

// A kernel whose launch bounds or register cap leave too few registers for a function that it calls.
struct RegisterShortage {
  std::string kernel;
  size_t allowed;
  std::string function;
  size_t needed;
};

std::vector<RegisterShortage> register_shortages(std::string_view errors);

}  // namespace autordc
