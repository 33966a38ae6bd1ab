// *.fatbin.c, in which the host compiler gets the device code: a string of assembly, and some declarations around it.
#pragma once

#include "autordc/support/files.hpp"

namespace autordc {

// `text` with the data left for the assembler to read from `file`.
std::string with_data_from(std::string_view text, const fs::path& file);

// What such a file holds.
std::string data_as_assembly(std::string_view text);

}  // namespace autordc
