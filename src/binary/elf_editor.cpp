#include "autordc/binary/elf_editor.hpp"

#include "autordc/binary/bytes.hpp"

namespace autordc::elf {
namespace {

void put_visibility(Elf64_Sym& entry, unsigned char visibility) {
  entry.st_other = static_cast<unsigned char>(entry.st_other - ELF64_ST_VISIBILITY(entry.st_other) + visibility);
}

uint32_t distance_relocation(unsigned machine) {
  if (machine == EM_X86_64) return R_X86_64_PC64;
  if (machine == EM_AARCH64) return R_AARCH64_PREL64;
  if (machine == EM_PPC64) return R_PPC64_REL64;
  throw FormatError("the object is for a processor that CUDA does not run on");
}

}  // namespace

Editor::Editor(std::string_view bytes)
    : file_(bytes),
      symbols_(file_.symbols(Scope::All)),
      symbol_table_(file_.find_type(SHT_SYMTAB)),
      large_indices_(file_.find_type(SHT_SYMTAB_SHNDX)) {
  if (file_.header().e_type != ET_REL || file_.sections().empty()) throw FormatError("not a relocatable object");
  for (const Section& section : file_.sections()) headers_.push_back(section.header);
}

std::string& Editor::changed(size_t section) {
  if (!changed_.contains(section)) changed_[section] = file_.contents(section);
  return changed_[section];
}

uint32_t Editor::add_string(size_t table, std::string_view text) {
  std::string& strings = changed(table);
  const auto offset = static_cast<uint32_t>(strings.size());
  strings.append(text).push_back('\0');
  return offset;
}

size_t Editor::symbol_table() const {
  if (!symbol_table_) throw FormatError("the object has no symbol table");
  return *symbol_table_;
}

size_t Editor::add_section(std::string_view name, std::string_view contents, uint64_t flags) {
  Elf64_Shdr header{};
  header.sh_name = add_string(file_.names_section(), name);
  header.sh_type = SHT_PROGBITS;
  header.sh_flags = flags;
  header.sh_addralign = 1;

  changed_[headers_.size()] = contents;
  headers_.push_back(header);
  return headers_.size() - 1;
}

// A section whose entries refer to the symbol table.
size_t Editor::add_table(std::string_view name, uint32_t type, std::string_view contents, size_t entry_bytes) {
  const size_t section = add_section(name, contents, 0);
  headers_[section].sh_type = type;
  headers_[section].sh_link = static_cast<uint32_t>(symbol_table());
  headers_[section].sh_entsize = entry_bytes;
  headers_[section].sh_addralign = std::min<size_t>(entry_bytes, 8);
  return section;
}

// An object with very many sections has a second table, for the section indices that do not fit a symbol's entry.
size_t Editor::append_symbol(const Elf64_Sym& entry, uint32_t large_section) {
  const size_t index = changed(symbol_table()).size() / sizeof entry;
  changed(symbol_table()) += bytes_of(entry);

  if (!large_indices_ && large_section != 0) {
    const std::string zeros(index * sizeof large_section, '\0');
    large_indices_ = add_table(".symtab_shndx", SHT_SYMTAB_SHNDX, zeros, sizeof large_section);
  }
  if (large_indices_) changed(*large_indices_) += bytes_of(large_section);
  return index;
}

size_t Editor::add_symbol(std::string_view name, Elf64_Sym entry, size_t section) {
  const bool fits = section < SHN_LORESERVE;
  entry.st_name = add_string(headers_[symbol_table()].sh_link, name);
  entry.st_shndx = fits ? static_cast<uint16_t>(section) : SHN_XINDEX;
  return append_symbol(entry, fits ? 0 : static_cast<uint32_t>(section));
}

size_t Editor::add_hidden_symbol(std::string_view name, unsigned binding, size_t section) {
  Elf64_Sym entry{};
  entry.st_info = static_cast<unsigned char>(ELF64_ST_INFO(binding, STT_NOTYPE));
  entry.st_other = STV_HIDDEN;
  return add_symbol(name, entry, section);
}

// ELF requires a group's section to stand before its members.
size_t Editor::add_group(std::string_view name, std::string_view contents, std::string_view signature,
                         unsigned binding) {
  const size_t group = add_table(".group", SHT_GROUP, bytes_of(uint32_t{GRP_COMDAT}), sizeof(uint32_t));
  const size_t member = add_section(name, contents, SHF_ALLOC | SHF_GROUP | kRetained);
  changed(group) += bytes_of(static_cast<uint32_t>(member));

  const size_t symbol = add_hidden_symbol(signature, binding, member);
  headers_[group].sh_info = static_cast<uint32_t>(symbol);
  return member;
}

void Editor::add_distance(std::string_view name, std::string_view label, size_t symbol) {
  const Elf64_Rela relocation{0, ELF64_R_INFO(symbol, distance_relocation(file_.header().e_machine)), 0};
  const size_t section = add_section(name, bytes_of(Elf64_Addr{0}), SHF_ALLOC | kRetained);
  headers_[section].sh_addralign = sizeof(Elf64_Addr);
  needs_gnu_abi_ = true;  // gold heeds kRetained only in an object for GNU's ABI.

  Elf64_Sym function{};
  function.st_info = ELF64_ST_INFO(STB_WEAK, STT_FUNC);
  function.st_other = STV_HIDDEN;
  function.st_size = sizeof(Elf64_Addr);
  add_symbol(label, function, section);

  const size_t table = add_table(fmt::format(".rela{}", name), SHT_RELA, bytes_of(relocation), sizeof(Elf64_Rela));
  headers_[table].sh_info = static_cast<uint32_t>(section);
  headers_[table].sh_flags = SHF_INFO_LINK;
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
    if (headers_[index].sh_type == SHT_SYMTAB) throw FormatError("the symbol table is named {}", name);

    const bool is_loaded = (headers_[index].sh_flags & SHF_ALLOC) != 0;
    headers_[index].sh_name = add_string(file_.names_section(), is_loaded ? ".rodata.unused" : ".unused");
    if (is_loaded) headers_[index].sh_flags &= ~kRetained;
    if (!is_loaded && !holds_relocations(file_, index)) headers_[index].sh_flags |= SHF_EXCLUDE;
    changed_[index].clear();
    wiped_.push_back(index);
  }
}

void Editor::edit(const Symbol& symbol, const std::function<void(Elf64_Sym&)>& change) {
  const size_t offset = symbol.index * sizeof(Elf64_Sym);
  auto entry = load<Elf64_Sym>(changed(symbol_table()), offset);
  change(entry);
  changed(symbol_table()).replace(offset, sizeof entry, bytes_of(entry));
}

void Editor::rename_symbol(const Symbol& symbol, std::string_view name) {
  edit(symbol, [&](Elf64_Sym& entry) { entry.st_name = add_string(headers_[symbol_table()].sh_link, name); });
}

void Editor::set_binding(const Symbol& symbol, unsigned binding) {
  const auto info = static_cast<unsigned char>(ELF64_ST_INFO(binding, symbol.type()));
  edit(symbol, [info](Elf64_Sym& entry) { entry.st_info = info; });
}

void Editor::set_visibility(const Symbol& symbol, unsigned char visibility) {
  edit(symbol, [visibility](Elf64_Sym& entry) { put_visibility(entry, visibility); });
}

void Editor::add_alias(const Symbol& symbol, std::string_view name, unsigned char visibility) {
  Elf64_Sym entry = symbol.entry;
  entry.st_name = add_string(headers_[symbol_table()].sh_link, name);
  entry.st_info = ELF64_ST_INFO(STB_WEAK, symbol.type() == STT_SECTION ? STT_NOTYPE : symbol.type());
  put_visibility(entry, visibility);

  const bool has_large_index = entry.st_shndx == SHN_XINDEX && large_indices_;
  append_symbol(entry, has_large_index ? load<uint32_t>(changed(*large_indices_), symbol.index * sizeof(uint32_t)) : 0);
}

std::string Editor::finish() const {
  std::string bytes(file_.bytes());
  for (const size_t section : wiped_) {
    const size_t size = file_.contents(section).size();
    if (size > 0) bytes.replace(file_.sections()[section].header.sh_offset, size, size, '\0');
  }

  std::vector<Elf64_Shdr> headers = headers_;
  for (const auto& [section, contents] : changed_) {
    pad_to_multiple(bytes, 8);
    headers[section].sh_offset = bytes.size();
    headers[section].sh_size = contents.size();
    bytes += contents;
  }
  pad_to_multiple(bytes, 8);

  Elf64_Ehdr header = file_.header();
  header.e_shoff = bytes.size();
  if (needs_gnu_abi_) header.e_ident[EI_OSABI] = ELFOSABI_GNU;

  // A count that is too large for the file header stands in the first section's.
  const bool count_fits = headers.size() < SHN_LORESERVE;
  header.e_shnum = count_fits ? static_cast<uint16_t>(headers.size()) : 0;
  headers[0].sh_size = count_fits ? 0 : headers.size();

  for (const Elf64_Shdr& section : headers) bytes += bytes_of(section);
  return bytes.replace(0, sizeof header, bytes_of(header));
}

}  // namespace autordc::elf
