#include "autordc/record/lending.hpp"

#include "autordc/binary/bytes.hpp"
#include "autordc/support/compress.hpp"
#include "autordc/support/serialize.hpp"

namespace autordc {
namespace {

constexpr std::string_view kLendingMagic = "AUTORDCL";

bool is_sound(const LentFile& file) {
  const auto is_name = [](const ChangedName& name) {
    return is_plain(name.in_code, "$%") && is_plain(name.in_module, "$%");
  };
  const Record& record = file.record;
  const bool may_be_compiled = record.recipe || record.full_twin || record.may_need_rdc_macro;
  const bool may_be_owner = record.relocatable || record.calls_runtime_stubs || record.wants_direct_calls;
  if (!record.twin || may_be_compiled || may_be_owner) return false;
  return std::ranges::all_of(record.summary.symbols, &DeviceSymbol::is_provided) &&
         std::ranges::all_of(file.changed_names, is_name);
}

}  // namespace

std::string encode_lending(const Lending& lending) {
  std::string section = with_header(kLendingMagic, kLendingVersion, serialize(lending));
  for (const LentFile& file : lending.files) section += encode_record(file.record);
  return section;
}

Lending decode_lending(std::string_view section) {
  if (!section.starts_with(kLendingMagic)) throw FormatError("what it lends is damaged");
  section.remove_prefix(kLendingMagic.size());
  const auto [version, payload_bytes] = take<std::array<uint32_t, 2>>(section);
  if (version == 0 || version > kLendingVersion)
    throw FormatError("what it lends has format version {}, which needs a newer autordc", version);

  auto lending = deserialize<Lending>(zstd_decompress(take_bytes(section, payload_bytes)));
  std::vector<Record> records = decode_records(section);
  if (records.size() != lending.files.size()) throw FormatError("the files that it lends are cut short");
  for (size_t file = 0; file < records.size(); ++file) lending.files[file].record = std::move(records[file]);

  // A library may be someone else's, and its stamps end up in generated code.
  if (!std::ranges::all_of(lending.files, is_sound)) throw FormatError("the files that it lends are damaged");
  for (const LentSymbol& lent : lending.symbols) {
    const bool exists =
        lent.file < lending.files.size() && lent.symbol < lending.files[lent.file].record.twin->summary.symbols.size();
    if (!exists || !lent.stamp.starts_with("autordc_") || !is_plain(lent.stamp))
      throw FormatError("the symbols that it lends are damaged");
  }
  return lending;
}

}  // namespace autordc
