#include "autordc/record/record.hpp"

#include "autordc/binary/bytes.hpp"
#include "autordc/binary/host_symbols.hpp"
#include "autordc/record/tripwires.hpp"
#include "autordc/support/compress.hpp"
#include "autordc/support/hash.hpp"
#include "autordc/support/serialize.hpp"

namespace autordc {
namespace {

constexpr std::string_view kMagic{"AUTORDC\0", 8};

void check_summary(const Summary& summary) {
  if (!is_plain(summary.id)) throw FormatError("the record's module ID is damaged");
  const auto exists = [&summary](uint32_t use) { return use < summary.symbols.size(); };
  for (const DeviceSymbol& symbol : summary.symbols) {
    const bool uses_exist =
        std::ranges::all_of(symbol.uses, exists) && std::ranges::all_of(symbol.repeated_calls, exists);
    const bool are_enums_known = symbol.kind <= SymbolKind::Literal && symbol.linkage <= Linkage::Imported &&
                                 symbol.copy_use <= CopyUse::StandsAlone;
    const bool is_sound = uses_exist && are_enums_known && is_plain(symbol.name, "$%");
    if (!is_sound) throw FormatError("the record's symbols are damaged");
  }
}

bool is_architecture(const Architecture& given) {
  return given.number() > 0 && given.text.size() <= 5 && is_plain(given.text);
}

// An object may be someone else's, and names from its record end up in commands and in generated code.
void check(const Record& record) {
  check_summary(record.summary);
  if (record.twin) check_summary(record.twin->summary);
  if (record.full_twin && !record.twin) throw FormatError("the record lacks its twin");

  const auto is_target = [](const Target& target) {
    return is_architecture(target.virtual_architecture) && is_architecture(target.architecture());
  };
  if (record.targets.empty() || !std::ranges::all_of(record.targets, is_target)) {
    throw FormatError("the record's targets are damaged");
  }
}

Record take_record(std::string_view& rest) {
  if (!rest.starts_with(kMagic)) throw FormatError("the record is damaged");
  rest.remove_prefix(kMagic.size());

  const auto version = take<uint32_t>(rest);
  if (version == 0 || version > kRecordVersion)
    throw FormatError("the record has format version {}, which needs a newer autordc", version);

  const std::string fields = zstd_decompress(take_bytes(rest, take<uint32_t>(rest)));
  if (version == 1) return read_format_1(fields);

  auto record = deserialize<Record>(fields);
  const std::string_view fatbin = take_bytes(rest, take<uint64_t>(rest));
  if (record.twin) record.twin->fatbin = Blob::view_of(fatbin);
  return record;
}

}  // namespace

std::string_view Twin::checked_fatbin() const {
  if (digest_of(fatbin.bytes()) != digest) throw FormatError("its twin is damaged");
  return fatbin.bytes();
}

std::string with_header(std::string_view magic, uint32_t version, std::string_view fields) {
  const std::string payload = zstd_compress(fields);
  return std::string(magic) + bytes_of(version) + bytes_of(static_cast<uint32_t>(payload.size())) + payload;
}

std::string encode_record(Record record) {
  Blob fatbin;
  if (record.twin) std::swap(fatbin, record.twin->fatbin);
  std::string bytes = with_header(kMagic, kRecordVersion, serialize(record));
  return bytes.append(bytes_of(uint64_t{fatbin.bytes().size()})).append(fatbin.bytes());
}

std::vector<Record> decode_records(std::string_view section) {
  std::vector<Record> records;
  while (!section.empty()) check(records.emplace_back(take_record(section)));
  return records;
}

std::string digest_host_symbols(std::string_view object) {
  Strings names;
  for (const HostSymbol& symbol : read_host_symbols(object)) {
    if (!is_tripwire(symbol.name)) names.emplace_back(symbol.name);
  }
  sort_unique(names);
  return digest_of(names);
}

std::string with_record(std::string_view object, Record record, const std::optional<std::string>& rdc_object) {
  record.host_symbols_digest = digest_host_symbols(object);

  elf::Editor editor(object);
  editor.add_section(kRecordSection, encode_record(record), SHF_EXCLUDE);
  if (rdc_object) editor.add_section(kRdcObjectSection, zstd_compress(*rdc_object), SHF_EXCLUDE);
  add_tripwires(editor, record);
  return editor.finish();
}

}  // namespace autordc
