#include "autordc/link/inputs/units.hpp"

#include "autordc/binary/elf.hpp"
#include "autordc/binary/fatbin.hpp"
#include "autordc/codegen/piece_ptx.hpp"
#include "autordc/record/evidence.hpp"
#include "autordc/support/error.hpp"
#include "autordc/support/log.hpp"
#include "autordc/toolkit/registration.hpp"

namespace autordc {
namespace {

plan::Unit relocatable_unit(LinkInputs& inputs, size_t object, std::vector<std::string_view> fatbins) {
  plan::Unit unit{.object = object, .build = plan::Build::ByHand, .fatbins = std::move(fatbins)};
  for (const HostSymbol& symbol : inputs.symbols(object)) {
    if (symbol.defined || !symbol.name.starts_with(kRegisterLinkedPrefix) || !is_plain(symbol.name)) continue;
    unit.register_functions.push_back(symbol.name);
  }

  if (inputs.is_device_runtime(object)) unit.build = plan::Build::DeviceRuntime;
  return unit;
}

std::vector<plan::Unit> units_in(LinkInputs& inputs, size_t object) {
  const elf::File file(inputs.objects()[object].bytes);
  std::vector<Record> records = decode_records(file.contents(kRecordSection));
  std::vector<plan::Unit> units;
  if (auto fatbins = fatbin::split_section(file.contents(fatbin::kRelocatableSection)); !fatbins.empty()) {
    plan::Unit unit = relocatable_unit(inputs, object, std::move(fatbins));
    const auto record = std::ranges::find(records, true, &Record::relocatable);
    if (record != records.end() && unit.fatbins.size() == 1) {
      unit.build = plan::Build::Relocatable;
      unit.record = std::move(*record);
    }

    // With nothing left to register, it was device-linked before ld -r merged it.
    if (!unit.register_functions.empty()) units.push_back(std::move(unit));
  }

  // Tile code has a fatbin of its own. Any more than that came from another file.
  const size_t own_fatbins = file.contents(fatbin::kTileWrapperSection).empty() ? 1 : 2;
  const bool is_merged = records.size() > 1 || !units.empty() ||
                         fatbin::split_section(file.contents(fatbin::kLoadedSection)).size() > own_fatbins;

  for (Record& record : records) {
    if (!record.relocatable) units.push_back({.object = object, .record = std::move(record), .is_merged = is_merged});
  }
  return units;
}

}  // namespace

// What cannot be read is left for nvlink to judge.
void read_foreign(const Context& context, plan::Unit& unit, ForeignIr ir) {
  const auto ptx_of_ir = [&context](std::string_view fatbin) { return codegen::ptx_of_ir(context, fatbin); };
  try {
    unit.foreign = ir == ForeignIr::Read ? foreign_summary(unit.fatbins, unit.object_bytes, ptx_of_ir)
                                         : foreign_summary(unit.fatbins, unit.object_bytes);
  } catch (const Error& error) {
    log("cannot read the symbols of relocatable device code: {}", error.what());
    unit.foreign.emplace();
  }
}

std::vector<plan::Unit> read_units(LinkInputs& inputs, size_t object) {
  try {
    std::vector<plan::Unit> units = units_in(inputs, object);
    for (plan::Unit& unit : units) {
      unit.object_bytes = inputs.objects()[object].bytes;
      if (!unit.record) continue;
      unit.options = unit.record->options;
      unit.targets = unit.record->targets;
    }
    inputs.release_pages(object);
    return units;
  } catch (const FormatError& error) {
    throw Error("cannot read {}: {}\nfix: compile it again", inputs.name(object), error.what());
  }
}

}  // namespace autordc
