// Makes a changed copy of a relocatable object. It only appends, so no index or offset in the object moves.
//
// The copy starts with all the original bytes. The new contents of each changed or added section follow, and then a new
// table of section headers that points to them. So relocations, and sections that we know nothing of, stay valid.
#pragma once

#include <functional>
#include <map>
#include <string>

#include "autordc/binary/elf.hpp"

namespace autordc::elf {

// --gc-sections spares a section with this flag. It is SHF_GNU_RETAIN, which older C libraries do not name.
constexpr uint64_t kRetained = 1U << 21U;

class Editor {
 public:
  explicit Editor(std::string_view bytes);

  // As they were before any edit.
  [[nodiscard]] const File& file() const { return file_; }
  [[nodiscard]] const std::vector<Symbol>& symbols() const { return symbols_; }

  // These return the new section's or symbol's index.
  size_t add_section(std::string_view name, std::string_view contents, uint64_t flags);
  size_t add_hidden_symbol(std::string_view name, unsigned binding, size_t section = SHN_UNDEF);

  // Adds a retained section in a COMDAT group of its own, which is named after `signature`, a new symbol at its start.
  size_t add_group(std::string_view name, std::string_view contents, std::string_view signature, unsigned binding);

  // Adds a retained section that holds the distance to a symbol, so that a link fails if the symbol is undefined. The
  // section is also given a function named `label`, which the linker's message then names as the user of the symbol.
  void add_distance(std::string_view name, std::string_view label, size_t symbol);

  void replace_contents(std::string_view name, std::string_view contents);

  void rename_section(std::string_view name, std::string_view new_name);

  // Empties the sections of this name, wipes their old bytes, and gives them a name that means nothing to any tool.
  void discard_section(std::string_view name);

  void rename_symbol(const Symbol& symbol, std::string_view name);

  void set_binding(const Symbol& symbol, unsigned binding);
  void set_visibility(const Symbol& symbol, unsigned char visibility);

  // Adds a weak name for what `symbol` defines, which may be local.
  void add_alias(const Symbol& symbol, std::string_view name, unsigned char visibility);

  [[nodiscard]] std::string finish() const;

 private:
  std::string& changed(size_t section);
  size_t add_symbol(std::string_view name, Elf64_Sym entry, size_t section);
  void edit(const Symbol& symbol, const std::function<void(Elf64_Sym&)>& change);
  size_t append_symbol(const Elf64_Sym& entry, uint32_t large_section);
  size_t add_table(std::string_view name, uint32_t type, std::string_view contents, size_t entry_bytes);
  uint32_t add_string(size_t table, std::string_view text);
  [[nodiscard]] size_t symbol_table() const;

  File file_;
  std::vector<Symbol> symbols_;
  std::optional<size_t> symbol_table_;
  std::optional<size_t> large_indices_;
  std::vector<Elf64_Shdr> headers_;
  std::map<size_t, std::string> changed_;  // New contents, by section.
  std::vector<size_t> wiped_;
  bool needs_gnu_abi_ = false;
};

}  // namespace autordc::elf
