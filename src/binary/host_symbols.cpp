#include "autordc/binary/host_symbols.hpp"

#include "autordc/binary/bytes.hpp"
#include "autordc/binary/elf.hpp"

namespace autordc {
namespace {

// The table that gcc writes for linkers. Each entry is a name, a COMDAT key, a kind from the linker plugin API, and 13
// more bytes.
void read_gcc_lto_table(std::string_view table, std::vector<HostSymbol>& symbols) {
  enum Kind : char { Defined, WeakDefined, Undefined, WeakUndefined };
  constexpr size_t kFixedBytes = 14;
  while (!table.empty()) {
    const std::string_view name = c_string_at(table, 0);
    const std::string_view key = c_string_at(table, name.size() + 1);
    table.remove_prefix(name.size() + 1 + key.size() + 1);

    const char kind = take_bytes(table, kFixedBytes)[0];
    symbols.push_back({name, kind != Undefined && kind != WeakUndefined, kind == WeakDefined || kind == WeakUndefined});
  }
}

// A block of one blob starts with 24 bits of record header, then the blob's length in groups of 6 bits.
// The blob follows at the next word, which is the second if one group was enough.
std::string_view blob_in(std::string_view block) {
  constexpr uint32_t kMoreGroups = 1U << 29U;
  const size_t start = (load<uint32_t>(block, 0) & kMoreGroups) != 0 ? 8 : 4;
  return slice(block, start, block.size() - start);
}

// LLVM bitcode is a stream of bits, but its top-level blocks start at whole words, so they can be skipped unread. Each
// has its ID in bits 2 to 9 of the first word, and its length in words in the second.
std::string_view bitcode_blob(std::string_view bytes, unsigned wanted) {
  for (size_t at = 4; at + 8 <= bytes.size();) {
    const std::string_view block = slice(bytes, at + 8, uint64_t{load<uint32_t>(bytes, at + 4)} * 4);
    if ((load<uint32_t>(bytes, at) >> 2U & 0xFFU) == wanted) return blob_in(block);
    at += 8 + block.size();
  }
  return {};
}

// The table that LLVM writes for linkers, llvm::irsymtab.
std::vector<HostSymbol> read_bitcode_symbols(std::string_view bytes) {
  constexpr unsigned kStringBlock = 23;
  constexpr unsigned kSymbolBlock = 25;
  constexpr size_t kSymbolRangeOffset = 28;
  constexpr uint32_t kUndefined = 1U << 3U;
  constexpr uint32_t kWeak = 1U << 4U;
  constexpr uint32_t kGlobal = 1U << 10U;
  constexpr uint32_t kCompilersOwn = 1U << 11U;  // Such as llvm.global_ctors, which no linker sees.
  struct Entry {
    uint32_t name, name_size, ir_name, ir_name_size, comdat, flags;
  };

  const std::string_view table = bitcode_blob(bytes, kSymbolBlock);
  const std::string_view names = bitcode_blob(bytes, kStringBlock);
  const std::string_view entries = slice(table, load<uint32_t>(table, kSymbolRangeOffset),
                                         load<uint32_t>(table, kSymbolRangeOffset + 4) * sizeof(Entry));

  std::vector<HostSymbol> symbols;
  for (const Entry& entry : load_all<Entry>(entries)) {
    if ((entry.flags & (kGlobal | kCompilersOwn)) != kGlobal) continue;
    symbols.push_back(
        {slice(names, entry.name, entry.name_size), (entry.flags & kUndefined) == 0, (entry.flags & kWeak) != 0});
  }
  return symbols;
}

}  // namespace

bool is_llvm_bitcode(std::string_view bytes) { return bytes.starts_with("BC\xC0\xDE"); }

bool is_slim_lto_object(std::string_view bytes) {
  return std::ranges::count(elf::File(bytes).symbols(elf::Scope::Global), "__gnu_lto_slim", &elf::Symbol::name) > 0;
}

bool has_host_ir(std::string_view bytes) {
  if (!elf::is_elf(bytes)) return is_llvm_bitcode(bytes);
  const elf::File file(bytes);
  const auto holds_ir = [](const elf::Section& section) { return section.name.starts_with(".gnu.lto_"); };
  return std::ranges::any_of(file.sections(), holds_ir);
}

std::vector<HostSymbol> read_host_symbols(std::string_view bytes) {
  if (is_llvm_bitcode(bytes)) return read_bitcode_symbols(bytes);

  const elf::File file(bytes);
  std::vector<HostSymbol> symbols;
  for (const elf::Symbol& symbol : file.symbols(elf::Scope::Global)) {
    symbols.push_back({symbol.name, symbol.is_defined(), symbol.binding() != STB_GLOBAL});
  }

  for (size_t index = 0; index < file.sections().size(); ++index) {
    if (file.sections()[index].name.starts_with(".gnu.lto_.symtab")) read_gcc_lto_table(file.contents(index), symbols);
  }
  return symbols;
}

}  // namespace autordc
