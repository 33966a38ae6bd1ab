#include "autordc/record/lending.hpp"

#include "autordc/binary/bytes.hpp"
#include "autordc/support/compress.hpp"
#include "autordc/support/serialize.hpp"

namespace autordc {
namespace {

constexpr std::string_view kLendingMagic = "AUTORDCL";

struct LendingHeader {
  uint32_t version;
  uint32_t payload_bytes;
};

bool is_sound(const LentFile& file) {
  const auto is_name = [](const ChangedName& name) {
    return is_plain(name.in_code, "$%") && is_plain(name.in_module, "$%");
  };
  const Record& record = file.record;
  const bool only_lends = !record.relocatable && !record.recipe && !record.full_twin && !record.calls_runtime_stubs &&
                          !record.wants_direct_calls && !record.may_need_rdc_macro;
  return record.twin && only_lends && std::ranges::all_of(record.summary.symbols, &DeviceSymbol::is_provided) &&
         std::ranges::all_of(file.changed_names, is_name);
}

// A library may be someone else's, and its stamps end up in generated code.
void check_lending(const Lending& lending) {
  if (!std::ranges::all_of(lending.files, is_sound)) throw FormatError("the files that it lends are damaged");
  for (const LentSymbol& lent : lending.symbols) {
    const bool exists =
        lent.file < lending.files.size() && lent.symbol < lending.files[lent.file].record.twin->summary.symbols.size();
    if (!exists || !lent.stamp.starts_with("autordc_") || !is_plain(lent.stamp))
      throw FormatError("the symbols that it lends are damaged");
  }
}

}  // namespace

std::string encode_lending(const Lending& lending) {
  const std::string payload = zstd_compress(serialize(lending));
  const LendingHeader header{kLendingVersion, static_cast<uint32_t>(payload.size())};
  std::string section = fmt::format("{}{}{}", kLendingMagic, bytes_of(header), payload);
  for (const LentFile& file : lending.files) section += encode_record(file.record);
  return section;
}

Lending decode_lending(std::string_view section) {
  if (!section.starts_with(kLendingMagic)) throw FormatError("what it lends is damaged");
  const auto header = load<LendingHeader>(section, kLendingMagic.size());
  if (header.version == 0 || header.version > kLendingVersion)
    throw FormatError("what it lends has format version {}, which needs a newer autordc", header.version);

  section.remove_prefix(kLendingMagic.size() + sizeof header);
  auto lending = deserialize<Lending>(zstd_decompress(slice(section, 0, header.payload_bytes)));
  std::vector<Record> records = decode_records(section.substr(header.payload_bytes));
  if (records.size() != lending.files.size()) throw FormatError("the files that it lends are cut short");
  for (size_t file = 0; file < records.size(); ++file) lending.files[file].record = std::move(records[file]);

  check_lending(lending);
  return lending;
}

}  // namespace autordc
