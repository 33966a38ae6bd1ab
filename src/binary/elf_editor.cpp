#include "autordc/binary/elf_editor.hpp"

#include "autordc/binary/bytes.hpp"

namespace autordc::elf {
namespace {

void align(std::string& bytes) { bytes.resize((bytes.size() + 7) / 8 * 8); }

}  // namespace

Editor::Editor(std::string_view bytes) : file_(bytes), symbols_(file_.symbols(Scope::All)) {
  if (file_.header().e_type != ET_REL || file_.sections().empty()) throw FormatError("not a relocatable object");
  for (const Section& section : file_.sections()) headers_.push_back(section.header);
}

std::string& Editor::changed(size_t section) {
  const auto found = changed_.find(section);
  return found != changed_.end() ? found->second : changed_[section] = file_.contents(section);
}

uint32_t Editor::add_string(size_t table, std::string_view text) {
  std::string& strings = changed(table);
  const auto offset = static_cast<uint32_t>(strings.size());
  strings.append(text).push_back('\0');
  return offset;
}

size_t Editor::symbol_table() const { return file_.find_type(SHT_SYMTAB).value(); }

void Editor::add_section(std::string_view name, std::string_view contents, uint64_t flags) {
  Elf64_Shdr header{};
  header.sh_name = add_string(file_.names_section(), name);
  header.sh_type = SHT_PROGBITS;
  header.sh_flags = flags;
  header.sh_addralign = 1;
  changed_[headers_.size()] = contents;
  headers_.push_back(header);
}

void Editor::replace_contents(std::string_view name, std::string_view contents) {
  for (size_t index = 0; index < file_.sections().size(); ++index) {
    if (file_.sections()[index].name == name && headers_[index].sh_type == SHT_PROGBITS) changed_[index] = contents;
  }
}

void Editor::rename_section(std::string_view name, std::string_view new_name) {
  for (size_t index = 0; index < file_.sections().size(); ++index) {
    if (file_.sections()[index].name == name) headers_[index].sh_name = add_string(file_.names_section(), new_name);
  }
}

void Editor::discard_section(std::string_view name) {
  for (size_t index = 0; index < file_.sections().size(); ++index) {
    if (file_.sections()[index].name != name) continue;
    if (headers_[index].sh_type == SHT_SYMTAB) throw FormatError("the symbol table is named ", name);
    const bool is_loaded = (headers_[index].sh_flags & SHF_ALLOC) != 0;
    headers_[index].sh_name = add_string(file_.names_section(), is_loaded ? ".rodata.unused" : ".unused");
    if (!is_loaded) headers_[index].sh_flags |= SHF_EXCLUDE;
    changed_[index].clear();
  }
}

void Editor::rename_symbol(const Symbol& symbol, std::string_view name) {
  Elf64_Sym entry = symbol.entry;
  entry.st_name = add_string(headers_[symbol_table()].sh_link, name);
  changed(symbol_table()).replace(symbol.index * sizeof entry, sizeof entry, bytes_of(entry));
}

void Editor::add_alias(const Symbol& symbol, std::string_view name, unsigned char visibility) {
  Elf64_Sym entry = symbol.entry;
  entry.st_name = add_string(headers_[symbol_table()].sh_link, name);
  entry.st_info = ELF64_ST_INFO(STB_WEAK, symbol.type() == STT_SECTION ? STT_NOTYPE : symbol.type());
  entry.st_other = static_cast<unsigned char>((entry.st_other & ~3U) | visibility);
  changed(symbol_table()) += bytes_of(entry);
  if (const std::optional<size_t> indices = file_.find_type(SHT_SYMTAB_SHNDX)) {
    changed(*indices) += slice(file_.contents(*indices), symbol.index * sizeof(uint32_t), sizeof(uint32_t));
  }
}

std::string Editor::finish() const {
  std::string bytes(file_.bytes());
  std::vector<Elf64_Shdr> headers = headers_;
  for (const auto& [section, contents] : changed_) {
    align(bytes);
    headers[section].sh_offset = bytes.size();
    headers[section].sh_size = contents.size();
    bytes += contents;
  }
  align(bytes);
  Elf64_Ehdr header = file_.header();
  header.e_shoff = bytes.size();
  const bool count_fits = headers.size() < SHN_LORESERVE;
  header.e_shnum = count_fits ? static_cast<uint16_t>(headers.size()) : 0;
  headers[0].sh_size = count_fits ? 0 : headers.size();
  for (const Elf64_Shdr& section : headers) bytes += bytes_of(section);
  return bytes.replace(0, sizeof header, bytes_of(header));
}

}  // namespace autordc::elf
