// Reads an object's relocations, in the usual form and in LLVM's compact one.
#pragma once

#include "autordc/binary/elf.hpp"

namespace autordc::elf {

// SHT_CREL, which the C library does not name.
constexpr uint32_t kCompactRelocations = 0x40000014;

// Whether the section patches another, which sh_info names, in whatever form.
bool holds_relocations(const File& file, size_t section);

// Throws FormatError if the section is damaged, or of a form that is not known to give each addend.
std::vector<Elf64_Rela> relocations_in(const File& file, size_t section);

}  // namespace autordc::elf
