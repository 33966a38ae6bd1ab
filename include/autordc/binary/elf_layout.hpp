// Gives one section of a relocatable object contents of another size, as if the assembler had written those.
#pragma once

#include "autordc/binary/elf.hpp"

namespace autordc::elf {

// All that follows the section in the file moves, each part to the next offset that its alignment allows.
// No symbol or relocation changes, so none may point past the section's start.
std::string with_section_replaced(const File& file, size_t section, std::string_view contents);

}  // namespace autordc::elf
