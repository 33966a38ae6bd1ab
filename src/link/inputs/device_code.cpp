// Reads the device code in a link's objects.
#include "autordc/binary/elf.hpp"
#include "autordc/binary/fatbin.hpp"
#include "autordc/codegen/piece_ptx.hpp"
#include "autordc/link/libraries/borrowing.hpp"
#include "autordc/link/passes.hpp"
#include "autordc/record/evidence.hpp"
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

// One for each whole-program record, and one for all the relocatable code.
std::vector<plan::Unit> units_in(LinkInputs& inputs, size_t object) {
  const elf::File file(inputs.bytes(object));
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

// Whole-program mode keeps the host names of variables and kernel templates local. Left global, a variable's shadow
// could take the place of a host symbol, and the linker would fold a kernel template's stubs across islands.
bool is_kept_private(const DeviceSymbol& symbol) {
  const bool is_plain_kernel = symbol.kind == SymbolKind::Kernel && symbol.linkage != Linkage::Weak;
  return symbol.registered && symbol.is_provided() && !is_plain_kernel;
}

std::vector<plan::Unit> read_units(LinkInputs& inputs, size_t object) {
  try {
    std::vector<plan::Unit> units = units_in(inputs, object);
    inputs.release_pages(object);
    return units;
  } catch (const FormatError& error) {
    throw Error("cannot read {}: {}\nfix: compile it again", inputs.name(object), error.what());
  }
}

// For a unit that has its place among the link's.
void fill_in(LinkContext& context, plan::Unit& unit) {
  unit.object_bytes = context.inputs.bytes(unit.object);
  if (!unit.record) {
    unit.name = context.object_name(unit.object);
    return;
  }

  const std::string object = context.inputs.name(unit.object);
  unit.name = is_scratch_path(object) ? unit.record->source : fmt::format("{} ({})", object, unit.record->source);
  unit.options = unit.record->options;
  unit.targets = unit.record->targets;
  for (const DeviceSymbol& symbol : unit.own().symbols) {
    if (unit.build == plan::Build::Relocatable && is_kept_private(symbol))
      context.inputs.object(unit.object).private_names.insert(symbol.name);
  }
}

}  // namespace

void read_device_code(LinkContext& context) {
  for (size_t object = context.objects_read; object < context.inputs.objects().size(); ++object) {
    if (context.inputs.is_shared_library(object)) read_library(context, object);
    if (!context.inputs.objects()[object].has_device_code) continue;
    for (plan::Unit& unit : read_units(context.inputs, object))
      fill_in(context, context.units.emplace_back(std::move(unit)));
  }
  context.objects_read = context.inputs.objects().size();
}

void replace_object(LinkContext& context, size_t unit, std::string bytes, std::string_view need) {
  const size_t object = context.units[unit].object;
  if (digest_host_symbols(context.inputs.bytes(object)) != context.units[unit].record->host_symbols_digest) {
    throw Error(
        "{} {}, but a tool such as ld -r has changed its object\n"
        "fix: link its own object, or compile it with -dc",
        context.units[unit].name, need);
  }

  context.inputs.replace(object, std::move(bytes));
  std::vector<plan::Unit> units = read_units(context.inputs, object);
  if (units.size() != 1 || units[0].build != plan::Build::Relocatable)
    throw Error("cannot read {}: the object inside it is damaged\nfix: compile it again", context.units[unit].name);

  context.units[unit] = std::move(units[0]);
  context.units[unit].is_replaced = true;
  fill_in(context, context.units[unit]);

  resolve_host_symbols(context);
  context.added_members.push_back(object);
  context.selection->take(context.added_members);
}

// What cannot be read is left for nvlink to judge.
void read_foreign(const Context& context, plan::Unit& unit, ForeignIr ir) {
  std::function<std::string(std::string_view)> ptx_of_ir;
  if (ir == ForeignIr::Read) ptx_of_ir = [&](std::string_view fatbin) { return codegen::ptx_of_ir(context, fatbin); };
  try {
    unit.foreign = foreign_summary(unit.fatbins, unit.object_bytes, ptx_of_ir);
  } catch (const Error& error) {
    log("cannot read the symbols of relocatable device code: {}", error.what());
    unit.foreign.emplace();
  }
}

void resolve_host_symbols(LinkContext& context) {
  context.selection.emplace(context.inputs, context.command.required_symbols, context.linker_choice);
}

}  // namespace autordc
