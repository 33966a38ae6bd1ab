#include "autordc/record/shadow.hpp"

#include "autordc/binary/bytes.hpp"
#include "autordc/toolkit/registration.hpp"

namespace autordc {
namespace {

bool covers(const elf::Symbol& symbol, size_t section, uint64_t offset) {
  return symbol.entry.st_shndx == section &&
         offset - symbol.entry.st_value < std::max<uint64_t>(symbol.entry.st_size, 1);
}

// A local symbol is reached through its section's. A relative address counts from the end of its four bytes.
bool refers_to(const Elf64_Rela& relocation, const std::vector<elf::Symbol>& symbols, const elf::Symbol& shadow) {
  const size_t index = ELF64_R_SYM(relocation.r_info);
  if (index >= symbols.size() || symbols[index].type() != STT_SECTION) return index == shadow.index;
  const uint64_t offset =
      static_cast<uint64_t>(relocation.r_addend) + (ELF64_R_TYPE(relocation.r_info) == R_X86_64_PC32 ? 4 : 0);
  return covers(shadow, symbols[index].entry.st_shndx, offset);
}

}  // namespace

// Whole-program mode makes a shadow or a template's stub static, which adds an L to its mangled name alone.
const elf::Symbol* find_host_symbol(const std::vector<elf::Symbol>& symbols, std::string_view device_name) {
  auto found = std::ranges::find_if(
      symbols, [device_name](const elf::Symbol& symbol) { return symbol.is_defined() && symbol.name == device_name; });
  if (found == symbols.end()) {
    const std::string readable = demangle(device_name);
    found = std::ranges::find_if(symbols, [&](const elf::Symbol& symbol) {
      const bool may_be_stub = symbol.type() == STT_FUNC && symbol.name.size() == device_name.size() + 1;
      return (symbol.type() == STT_OBJECT || may_be_stub) && demangle(symbol.name) == readable;
    });
  }
  return found == symbols.end() ? nullptr : &*found;
}

// Other processors' compilers reach several variables from one address, and AddressSanitizer refers to them all.
std::optional<bool> is_shadow_used(std::string_view object, std::string_view device_name) {
  if (!elf::is_elf(object)) return std::nullopt;
  const elf::File file(object);
  const std::vector<elf::Symbol> symbols = file.symbols(elf::Scope::All);
  const elf::Symbol* shadow = find_host_symbol(symbols, device_name);
  const bool lists_all_variables = std::ranges::count(symbols, "__asan_register_globals", &elf::Symbol::name) > 0;
  if (lists_all_variables || file.header().e_machine != EM_X86_64 || file.sections().size() >= SHN_LORESERVE ||
      shadow == nullptr)
    return std::nullopt;
  const auto is_registration = [&symbols](size_t section, uint64_t offset) {
    return std::ranges::any_of(symbols, [&](const elf::Symbol& symbol) {
      return symbol.type() == STT_FUNC && covers(symbol, section, offset) &&
             (contains(symbol.name, kRegistrationConstructor) || contains(symbol.name, kRegistrationCallback));
    });
  };
  for (size_t index = 0; index < file.sections().size(); ++index) {
    const Elf64_Shdr& header = file.sections()[index].header;
    if (header.sh_type != SHT_RELA || (file.sections().at(header.sh_info).header.sh_flags & SHF_ALLOC) == 0) continue;
    const std::string_view table = file.contents(index);
    for (size_t at = 0; at < table.size(); at += sizeof(Elf64_Rela)) {
      const auto relocation = load<Elf64_Rela>(table, at);
      if (refers_to(relocation, symbols, *shadow) && !is_registration(header.sh_info, relocation.r_offset)) return true;
    }
  }
  return false;
}

}  // namespace autordc
