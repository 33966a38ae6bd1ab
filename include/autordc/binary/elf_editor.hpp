// Makes a changed copy of a relocatable object. It only appends, so no index or offset in the object moves.
#pragma once

#include <map>
#include <string>

#include "autordc/binary/elf.hpp"

namespace autordc::elf {

class Editor {
 public:
  explicit Editor(std::string_view bytes);

  // As they were before any edit.
  [[nodiscard]] const File& file() const { return file_; }
  [[nodiscard]] const std::vector<Symbol>& symbols() const { return symbols_; }

  void add_section(std::string_view name, std::string_view contents, uint64_t flags);

  void replace_contents(std::string_view name, std::string_view contents);

  void rename_section(std::string_view name, std::string_view new_name);

  // Empties the sections of this name, and gives them a name that means nothing to any tool.
  void discard_section(std::string_view name);

  void rename_symbol(const Symbol& symbol, std::string_view name);

  // Adds a weak name for what `symbol` defines, which may be local.
  void add_alias(const Symbol& symbol, std::string_view name, unsigned char visibility);

  [[nodiscard]] std::string finish() const;

 private:
  std::string& changed(size_t section);
  uint32_t add_string(size_t table, std::string_view text);
  [[nodiscard]] size_t symbol_table() const;

  File file_;
  std::vector<Symbol> symbols_;
  std::vector<Elf64_Shdr> headers_;
  std::map<size_t, std::string> changed_;
};

}  // namespace autordc::elf
