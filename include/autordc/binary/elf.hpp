// Reads 64-bit little-endian ELF: host objects, shared libraries and cubins.
#pragma once

#include <elf.h>

#include <optional>
#include <string_view>
#include <vector>

namespace autordc::elf {

struct Section {
  std::string_view name;
  Elf64_Shdr header;
};

struct Symbol {
  std::string_view name;
  Elf64_Sym entry;
  size_t index;

  [[nodiscard]] bool is_defined() const { return entry.st_shndx != SHN_UNDEF; }
  [[nodiscard]] unsigned binding() const { return ELF64_ST_BIND(entry.st_info); }
  [[nodiscard]] unsigned type() const { return ELF64_ST_TYPE(entry.st_info); }
};

enum class Scope { All, Global };

bool is_elf(std::string_view bytes);

// The processor, such as EM_AARCH64. Nothing for another kind of file.
std::optional<uint16_t> machine_of(std::string_view bytes);

// A view: the bytes must outlive it. Damage is reported as FormatError.
class File {
 public:
  explicit File(std::string_view bytes);

  [[nodiscard]] std::string_view bytes() const { return bytes_; }
  [[nodiscard]] const Elf64_Ehdr& header() const { return header_; }
  [[nodiscard]] const std::vector<Section>& sections() const { return sections_; }
  [[nodiscard]] size_t names_section() const { return names_section_; }
  [[nodiscard]] std::optional<size_t> find_type(uint32_t type) const;

  [[nodiscard]] std::string_view contents(size_t section) const;

  // Empty if there is no such section.
  [[nodiscard]] std::string_view contents(std::string_view name) const;

  // Of a shared library, the dynamic symbols.
  [[nodiscard]] std::vector<Symbol> symbols(Scope scope) const;

  // The source file that the symbol table names, or nothing.
  [[nodiscard]] std::string_view source_name() const;

 private:
  std::string_view bytes_;
  Elf64_Ehdr header_;
  std::vector<Section> sections_;
  size_t names_section_ = 0;
};

// SHT_CREL, which the C library does not name.
constexpr uint32_t kCompactRelocations = 0x40000014;

// Whether the section patches another, which sh_info names, in whatever form.
bool holds_relocations(const File& file, size_t section);

// Throws FormatError if the section is damaged, or of a form that is not known to give each addend.
std::vector<Elf64_Rela> relocations_in(const File& file, size_t section);

}  // namespace autordc::elf
