#include "autordc/link/device/macro_objects.hpp"

#include "autordc/binary/elf.hpp"
#include "autordc/support/compress.hpp"
#include "autordc/twin/recall.hpp"

namespace autordc {

bool MacroObject::has(std::string_view name, std::initializer_list<Linkage> linkages) const {
  const auto found = std::ranges::find(summary.symbols, name, &DeviceSymbol::name);
  return found != summary.symbols.end() && autordc::has(linkages, found->linkage);
}

const MacroObject& MacroObjects::of(size_t index) {
  if (made_.contains(index)) return made_.at(index);

  const plan::Unit& unit = context_.units[index];
  const std::string_view carried = elf::File(context_.inputs.objects()[unit.object].bytes).contents(kRdcObjectSection);

  MacroObject made;
  if (!carried.empty()) {
    made.bytes = zstd_decompress(carried);
  } else if (!is_importer(index)) {
    made.bytes =
        recall_relocatable_object(context_, *unit.record, context_.inputs.file_of(unit.object).path, RdcMacro::Defined);
  }

  if (made.bytes) {
    std::vector<Record> records = decode_records(elf::File(*made.bytes).contents(kRecordSection));
    if (records.size() != 1 || !records[0].relocatable || records[0].may_need_rdc_macro)
      throw FormatError("the object inside it is damaged");
    made.summary = std::move(records[0].summary);
  }
  return made_[index] = std::move(made);
}

}  // namespace autordc
