#include "autordc/record/shadow.hpp"

#include "autordc/binary/symbol_names.hpp"
#include "autordc/support/error.hpp"
#include "autordc/toolkit/registration.hpp"

namespace autordc {
namespace {

bool spans(const elf::Symbol& symbol, size_t section, uint64_t offset) {
  return symbol.entry.st_shndx == section &&
         offset - symbol.entry.st_value < std::max<uint64_t>(symbol.entry.st_size, 1);
}

}  // namespace

HostSymbolIndex::HostSymbolIndex(const std::vector<elf::Symbol>& symbols) : symbols_(symbols) {
  for (const elf::Symbol& symbol : symbols) {
    if (symbol.is_defined()) by_name_.emplace(symbol.name, &symbol);
  }
}

// The host's name is normally the device's. But whole-program mode makes a shadow or a template's stub static, which
// adds an L to the host's mangled name, so the demangled names are compared next.
const elf::Symbol* HostSymbolIndex::find(std::string_view device_name) {
  if (const auto found = by_name_.find(device_name); found != by_name_.end()) return found->second;

  if (!by_readable_name_) {
    by_readable_name_.emplace();
    for (const elf::Symbol& symbol : symbols_) {
      if (symbol.type() == STT_OBJECT || symbol.type() == STT_FUNC)
        by_readable_name_->emplace(demangle(symbol.name), &symbol);
    }
  }

  const auto [first, last] = by_readable_name_->equal_range(demangle(device_name));
  const auto found = std::find_if(first, last, [device_name](const auto& item) {
    return item.second->type() == STT_OBJECT || item.second->name.size() == device_name.size() + 1;
  });
  return found == last ? nullptr : found->second;
}

// Relocations do not tell the truth with AddressSanitizer, which refers to every variable. Nothing is learnt then.
ShadowUses::ShadowUses(std::string_view object, Anchors anchors) {
  if (!object.starts_with(ELFMAG)) return;
  const elf::File file(object);
  symbols_ = file.symbols(elf::Scope::All);
  const bool lists_all_variables = std::ranges::count(symbols_, "__asan_register_globals", &elf::Symbol::name) > 0;
  if (lists_all_variables || file.sections().size() >= SHN_LORESERVE) return;

  const uint16_t machine = file.header().e_machine;
  is_hidden_by_anchors_ = machine == EM_AARCH64 && anchors == Anchors::Possible;
  if (is_hidden_by_anchors_ || (machine != EM_X86_64 && machine != EM_AARCH64)) return;

  for (const elf::Symbol& symbol : symbols_) {
    if (symbol.type() == STT_OBJECT) variables_.emplace(demangle(symbol.name), symbol);
    if (symbol.type() != STT_FUNC) continue;
    if (contains(symbol.name, kRegistrationConstructor) || contains(symbol.name, kRegistrationCallback))
      registration_.push_back(symbol);
  }

  for (size_t section = 0; section < file.sections().size(); ++section) {
    if (!elf::holds_relocations(file, section)) continue;

    const size_t patched = file.sections()[section].header.sh_info;
    if (patched >= file.sections().size()) throw FormatError("relocations name a section that the object lacks");
    if ((file.sections()[patched].header.sh_flags & SHF_ALLOC) != 0) add_relocations(file, section);
  }
}

// A relocation names a local symbol by its section and an offset. If it is x86's relative one, the offset is four too
// small, as that processor counts from the end of the four bytes. Arm has no relocation of that number.
void ShadowUses::add_relocations(const elf::File& file, size_t section) {
  for (const Elf64_Rela& relocation : elf::relocations_in(file, section)) {
    const auto holds_relocation = [&](const elf::Symbol& function) {
      return spans(function, file.sections()[section].header.sh_info, relocation.r_offset);
    };
    if (std::ranges::any_of(registration_, holds_relocation)) continue;

    const size_t index = ELF64_R_SYM(relocation.r_info);
    if (index >= symbols_.size()) throw FormatError("a relocation names a symbol that the object lacks");
    if (symbols_[index].type() == STT_SECTION) {
      const uint64_t own_length = ELF64_R_TYPE(relocation.r_info) == R_X86_64_PC32 ? 4 : 0;
      used_places_.emplace(symbols_[index].entry.st_shndx, static_cast<uint64_t>(relocation.r_addend) + own_length);
    } else {
      used_symbols_.insert(index);
    }
  }
}

std::optional<bool> ShadowUses::is_used(std::string_view device_name) const {
  const auto [first, last] = variables_.equal_range(name_in_source(device_name));
  if (first == last) return std::nullopt;

  return std::any_of(first, last, [this](const auto& variable) {
    const elf::Symbol& shadow = variable.second;
    const auto place = used_places_.lower_bound({shadow.entry.st_shndx, shadow.entry.st_value});
    return used_symbols_.contains(shadow.index) ||
           (place != used_places_.end() && spans(shadow, place->first, place->second));
  });
}

}  // namespace autordc
