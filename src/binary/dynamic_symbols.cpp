#include "autordc/binary/dynamic_symbols.hpp"

#include "autordc/binary/bytes.hpp"
#include "autordc/binary/elf.hpp"

namespace autordc::elf {

DynamicSymbols::DynamicSymbols(std::string_view library) {
  const File file(library);
  const std::optional<size_t> symbols = file.find_type(SHT_DYNSYM);
  if (!symbols) return;
  symbols_ = file.contents(*symbols);
  names_ = file.contents(file.sections()[*symbols].header.sh_link);
  if (const std::optional<size_t> table = file.find_type(SHT_GNU_HASH)) hash_table_ = file.contents(*table);
}

bool DynamicSymbols::defines(std::string_view name) const try {
  const auto is_definition = [&](uint64_t index) {
    const auto symbol = load<Elf64_Sym>(symbols_, index * sizeof(Elf64_Sym));
    return symbol.st_shndx != SHN_UNDEF && c_string_at(names_, symbol.st_name) == name;
  };

  if (hash_table_.empty()) {
    for (size_t index = 0; index < symbols_.size() / sizeof(Elf64_Sym); ++index) {
      if (is_definition(index)) return true;
    }
    return false;
  }

  // The table is this header, a Bloom filter that is not used here, the buckets and the chains. A bucket holds the
  // index of the first symbol whose hash falls into it.
  struct Header {
    uint32_t bucket_count, first_symbol, filter_words, filter_shift;
  };
  const auto header = load<Header>(hash_table_, 0);
  if (header.bucket_count == 0) return false;

  uint32_t hash = 5381;
  for (const char c : name) hash = hash * 33 + static_cast<unsigned char>(c);
  const uint64_t buckets = sizeof header + uint64_t{header.filter_words} * 8;
  const uint64_t chains = buckets + uint64_t{header.bucket_count} * 4;
  const auto first = load<uint32_t>(hash_table_, buckets + uint64_t{hash % header.bucket_count} * 4);

  // A chain holds each symbol's hash, with the lowest bit marking its end.
  for (uint64_t index = first; index != 0; ++index) {
    const auto chained_hash = load<uint32_t>(hash_table_, chains + (index - header.first_symbol) * 4);
    if ((chained_hash | 1U) == (hash | 1U) && is_definition(index)) return true;
    if ((chained_hash & 1U) != 0) break;
  }
  return false;
} catch (const FormatError&) {
  return false;
}

}  // namespace autordc::elf
