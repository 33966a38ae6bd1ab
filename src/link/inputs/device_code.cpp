#include "autordc/link/inputs/linker_choice.hpp"
#include "autordc/link/libraries/borrowing.hpp"
#include "autordc/link/passes.hpp"
#include "autordc/record/tripwires.hpp"
#include "autordc/support/error.hpp"
#include "autordc/support/scratch.hpp"

namespace autordc {
namespace {

// Whole-program mode keeps the host names of variables and kernel templates local. Left global, a variable's shadow
// could take the place of a host symbol, and the linker would fold a kernel template's stubs across islands.
bool is_kept_private(const DeviceSymbol& symbol) {
  return symbol.registered && symbol.is_provided() &&
         (symbol.kind != SymbolKind::Kernel || symbol.linkage == Linkage::Weak);
}

std::string name_of(const LinkContext& context, const plan::Unit& unit) {
  if (!unit.record) return context.object_name(unit.object);
  const std::string object = context.inputs.name(unit.object);
  return is_scratch_path(object) ? unit.record->source : fmt::format("{} ({})", object, unit.record->source);
}

void note_names(LinkContext& context, plan::Unit& unit) {
  unit.name = name_of(context, unit);
  for (const DeviceSymbol& symbol : unit.own().symbols) {
    if (unit.build == plan::Build::Relocatable && is_kept_private(symbol))
      context.inputs.object(unit.object).private_names.insert(symbol.name);
  }
}

bool may_need_others(const LinkContext& context, const plan::Unit& unit) {
  if (unit.build != plan::Build::WholeProgram) return unit.build != plan::Build::DeviceRuntime;
  return context.inputs.objects()[unit.object].is_armed || !unit.own().pointers.called_prototypes.empty();
}

}  // namespace

void read_device_code(LinkContext& context) {
  for (size_t& object = context.objects_read; object < context.inputs.objects().size(); ++object) {
    if (context.inputs.file_of(object).kind == InputKind::SharedLibrary) read_library(context, object);
    if (!context.inputs.objects()[object].has_device_code) continue;
    for (plan::Unit& unit : read_units(context.inputs, object))
      note_names(context, context.units.emplace_back(std::move(unit)));
  }
}

void replace_object(LinkContext& context, size_t unit, std::string bytes, std::string_view need) {
  const size_t object = context.units[unit].object;
  if (digest_host_symbols(context.inputs.objects()[object].bytes) != context.units[unit].record->host_symbols_digest) {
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
  note_names(context, context.units[unit]);

  resolve_host_symbols(context);
  context.added_members.push_back(object);
  context.selection->take(context.added_members);
}

void ask_for_archive_members(LinkContext& context) {
  const auto is_in_archive = [&context](const plan::Unit& unit) {
    return context.inputs.file_of(unit.object).is_searched() && context.inputs.brings_device_code(unit.object);
  };
  const auto has_needs = [&context](const plan::Unit& unit) { return may_need_others(context, unit); };
  if (!context.asks_for_members || std::ranges::none_of(context.units, is_in_archive) ||
      std::ranges::none_of(context.units, has_needs))
    return;

  // The trial links the original objects, whose tripwires would stop it unless these are defined.
  Strings tripwires;
  for (const plan::Unit& unit : context.units) {
    if (unit.record) append(tripwires, tripwire_references(*unit.record));
  }
  context.linker_choice = ask_linker(context, tripwires);
  context.is_linker_mute = !context.linker_choice;
}

void resolve_host_symbols(LinkContext& context) {
  context.selection.emplace(context.inputs, context.command.required_symbols, context.linker_choice);
}

}  // namespace autordc
