// Reads what nvcc and its front ends print.
#pragma once

#include <optional>

#include "autordc/support/text.hpp"

namespace autordc {

// `messages` without the warnings about whole-program mode that autordc's link makes untrue.
std::string without_mended_warnings(std::string_view messages);

// The first error that names a place in the source, the same on any terminal.
std::optional<std::string> first_source_error(std::string_view messages);

// Whether the front end refuses a launch from the device in a whole-program file.
bool asks_for_separate_compilation(std::string_view errors);

// Whether a compile failed for a crash, a lack of memory, a full disk or its command line, and not for its source.
bool failed_outside_the_source(std::string_view errors);

}  // namespace autordc
