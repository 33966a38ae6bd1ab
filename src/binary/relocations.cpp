// Reads an object's relocations, in the usual form and in LLVM's compact one.
#include "autordc/binary/bytes.hpp"
#include "autordc/binary/elf.hpp"

namespace autordc::elf {
namespace {

enum class Leb { Unsigned, Signed };

uint64_t take_leb128(std::string_view& rest, Leb kind) {
  uint64_t value = 0;
  for (unsigned shift = 0; shift < 64; shift += 7) {
    const unsigned byte = take<uint8_t>(rest);
    value |= uint64_t{byte & 0x7FU} << shift;
    if (byte >= 0x80) continue;

    const bool is_negative = kind == Leb::Signed && byte >= 0x40;
    return is_negative ? value | (~uint64_t{0x7F} << shift) : value;
  }
  throw FormatError("a relocation is damaged");
}

// A header holds the count, whether there are addends, and the shift of all offsets. Each relocation then gives its
// differences from the one before. Its first byte has a flag for each of the symbol, the type and the addend, which
// follow only if they differ, then four bits of the offset, and a last bit that says whether the offset has more.
std::vector<Elf64_Rela> read_compact(std::string_view rest) {
  const uint64_t header = take_leb128(rest, Leb::Unsigned);
  if ((header & 4U) == 0) throw FormatError("the object has compact relocations without addends");

  std::vector<Elf64_Rela> relocations;
  uint64_t offset = 0;
  uint32_t symbol = 0;
  uint32_t type = 0;
  uint64_t addend = 0;
  while (relocations.size() < header >> 3U) {
    const unsigned first = take<uint8_t>(rest);
    offset += (first & 0x7FU) >> 3U;
    if (first >= 0x80) offset += take_leb128(rest, Leb::Unsigned) << 4U;
    if ((first & 1U) != 0) symbol += static_cast<uint32_t>(take_leb128(rest, Leb::Signed));
    if ((first & 2U) != 0) type += static_cast<uint32_t>(take_leb128(rest, Leb::Signed));
    if ((first & 4U) != 0) addend += take_leb128(rest, Leb::Signed);
    relocations.push_back({offset << (header & 3U), ELF64_R_INFO(symbol, type), static_cast<int64_t>(addend)});
  }
  return relocations;
}

}  // namespace

// A form that is yet to come would still name the symbol table and a section. Of the others only a group does both.
bool holds_relocations(const File& file, size_t section) {
  const Elf64_Shdr& header = file.sections()[section].header;
  if (header.sh_type == SHT_RELA || header.sh_type == SHT_REL || header.sh_type == kCompactRelocations) return true;
  if (header.sh_type == SHT_GROUP || header.sh_info == 0) return false;
  return header.sh_link < file.sections().size() && file.sections()[header.sh_link].header.sh_type == SHT_SYMTAB;
}

std::vector<Elf64_Rela> relocations_in(const File& file, size_t section) {
  const std::string_view table = file.contents(section);
  const auto& [name, header] = file.sections()[section];
  if (header.sh_type == kCompactRelocations) return read_compact(table);
  if (header.sh_type == SHT_RELA) return load_all<Elf64_Rela>(table);
  throw FormatError("the relocations in {} have an unknown form, of section type {}", name, header.sh_type);
}

}  // namespace autordc::elf
