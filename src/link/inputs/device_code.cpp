#include "autordc/link/passes.hpp"

namespace autordc {
namespace {

// Whole-program mode keeps these local. Left global, a variable's shadow could take the place of a host symbol,
// and the linker would fold a kernel template's stubs across islands.
bool is_kept_private(const DeviceSymbol& symbol) {
  return symbol.registered && symbol.is_provided() &&
         (symbol.kind != SymbolKind::Kernel || symbol.linkage == Linkage::Weak);
}

}  // namespace

void read_device_code(LinkContext& context) {
  for (size_t& object = context.objects_read; object < context.inputs.objects().size(); ++object) {
    if (!context.inputs.objects()[object].has_device_code) continue;
    for (DeviceUnit& unit : read_units(context.inputs, object)) {
      const DeviceUnit& added = context.units.emplace_back(std::move(unit));
      for (const DeviceSymbol& symbol : added.own().symbols) {
        if (added.build == plan::Build::Relocatable && is_kept_private(symbol))
          context.inputs.object(object).private_names.insert(symbol.name);
      }
    }
  }
}

void resolve_host_symbols(LinkContext& context) {
  context.selection.emplace(context.inputs, context.command.required_symbols);
}

}  // namespace autordc
