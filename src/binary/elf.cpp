#include "autordc/binary/elf.hpp"

#include "autordc/binary/bytes.hpp"

namespace autordc::elf {

bool is_elf(std::string_view bytes) { return bytes.starts_with(ELFMAG "\2\1"); }

std::optional<uint16_t> machine_of(std::string_view bytes) {
  if (!is_elf(bytes) || bytes.size() < sizeof(Elf64_Ehdr)) return std::nullopt;
  return load<Elf64_Ehdr>(bytes, 0).e_machine;
}

File::File(std::string_view bytes) : bytes_(bytes), header_(load<Elf64_Ehdr>(bytes, 0)) {
  if (!is_elf(bytes)) throw FormatError("not a 64-bit little-endian ELF file");
  if (header_.e_shoff == 0) return;

  // Counts too large for the file header stand in the first section's.
  const auto first = load<Elf64_Shdr>(bytes, header_.e_shoff);
  const uint64_t count = header_.e_shnum != 0 ? header_.e_shnum : static_cast<uint32_t>(first.sh_size);
  const std::string_view table = slice(bytes, header_.e_shoff, count * sizeof(Elf64_Shdr));
  for (const Elf64_Shdr& section : load_all<Elf64_Shdr>(table)) sections_.push_back({{}, section});

  names_section_ = header_.e_shstrndx == SHN_XINDEX ? first.sh_link : header_.e_shstrndx;
  const std::string_view names = contents(names_section_);
  for (Section& section : sections_) section.name = c_string_at(names, section.header.sh_name);
}

std::optional<size_t> File::find_type(uint32_t type) const {
  for (size_t index = 0; index < sections_.size(); ++index) {
    if (sections_[index].header.sh_type == type) return index;
  }
  return std::nullopt;
}

std::string_view File::contents(size_t section) const {
  if (section >= sections_.size()) throw FormatError("a section index is out of range");
  const Elf64_Shdr& header = sections_[section].header;
  return header.sh_type == SHT_NOBITS ? std::string_view() : slice(bytes_, header.sh_offset, header.sh_size);
}

std::string_view File::contents(std::string_view name) const {
  const auto found = std::ranges::find(sections_, name, &Section::name);
  return found == sections_.end() ? std::string_view() : contents(static_cast<size_t>(found - sections_.begin()));
}

std::vector<Symbol> File::symbols(Scope scope) const {
  const std::optional<size_t> section = find_type(header_.e_type == ET_DYN ? SHT_DYNSYM : SHT_SYMTAB);
  if (!section) return {};

  const Elf64_Shdr& header = sections_[*section].header;
  const std::string_view table = contents(*section);
  const std::string_view names = contents(header.sh_link);

  // The local symbols come first, and sh_info counts them.
  const size_t first = scope == Scope::All ? 0 : header.sh_info;
  std::vector<Symbol> symbols;
  for (size_t index = first; index < table.size() / sizeof(Elf64_Sym); ++index) {
    const auto entry = load<Elf64_Sym>(table, index * sizeof(Elf64_Sym));
    symbols.push_back({c_string_at(names, entry.st_name), entry, index});
  }
  return symbols;
}

std::string_view File::source_name() const {
  for (const Symbol& symbol : symbols(Scope::All)) {
    if (symbol.type() == STT_FILE) return symbol.name;
  }
  return {};
}

}  // namespace autordc::elf
