#include "autordc/link/passes.hpp"
#include "autordc/support/error.hpp"

namespace autordc {
namespace {

// Whole-program mode keeps these local. Left global, a variable's shadow could take the place of a host symbol,
// and the linker would fold a kernel template's stubs across islands.
bool is_kept_private(const DeviceSymbol& symbol) {
  return symbol.registered && symbol.is_provided() &&
         (symbol.kind != SymbolKind::Kernel || symbol.linkage == Linkage::Weak);
}

void note_private_names(LinkContext& context, const DeviceUnit& unit) {
  for (const DeviceSymbol& symbol : unit.own().symbols) {
    if (unit.build == plan::Build::Relocatable && is_kept_private(symbol))
      context.inputs.object(unit.object).private_names.insert(symbol.name);
  }
}

}  // namespace

void read_device_code(LinkContext& context) {
  for (size_t& object = context.objects_read; object < context.inputs.objects().size(); ++object) {
    if (!context.inputs.objects()[object].has_device_code) continue;
    for (DeviceUnit& unit : read_units(context.inputs, object))
      note_private_names(context, context.units.emplace_back(std::move(unit)));
  }
}

void replace_object(LinkContext& context, size_t unit, std::string bytes, std::string_view need) {
  const size_t object = context.units[unit].object;
  if (digest_host_symbols(context.inputs.objects()[object].bytes) != context.units[unit].record->host_symbols_digest) {
    throw Error(context.unit_name(unit), ' ', need, ", but a tool such as ld -r has changed its object\n",
                "fix: link its own object, or compile it with -dc");
  }

  context.inputs.replace(object, std::move(bytes));
  std::vector<DeviceUnit> units = read_units(context.inputs, object);
  if (units.size() != 1 || units[0].build != plan::Build::Relocatable)
    throw Error("cannot read ", context.unit_name(unit), ": the object inside it is damaged\nfix: compile it again");
  context.units[unit] = std::move(units[0]);
  context.units[unit].is_replaced = true;
  note_private_names(context, context.units[unit]);

  resolve_host_symbols(context);
  context.added_members.push_back(object);
  context.selection->take(context.added_members);
}

void resolve_host_symbols(LinkContext& context) {
  context.selection.emplace(context.inputs, context.command.required_symbols);
}

}  // namespace autordc
