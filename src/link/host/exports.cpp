#include "autordc/link/host/exports.hpp"

#include "autordc/binary/symbol_names.hpp"

namespace autordc {
namespace {

bool uses_symbol_functions(LinkInputs& inputs, size_t object) {
  return std::ranges::any_of(inputs.symbols(object), is_symbol_function, &HostSymbol::name);
}

// Host code that names a device variable hands it to the runtime, itself or through the variable's own file.
// Other code must mean some other symbol, which a shared library may well leave to the loader.
bool means_device_variable(LinkInputs& inputs, size_t user, size_t owner, bool is_shared) {
  return inputs.objects()[user].has_device_code || uses_symbol_functions(inputs, user) ||
         (!is_shared && uses_symbol_functions(inputs, owner));
}

// A sealed archive cannot know which of its kernel templates its users will launch.
bool is_stub_for_others(const LinkContext& context, size_t unit, const DeviceSymbol& symbol) {
  return symbol.kind == SymbolKind::Kernel && symbol.linkage == Linkage::Weak &&
         context.units[unit].build == plan::Build::WholeProgram &&
         context.selection->is_linked(context.units[unit].object) && !context.selection->definer(symbol.name);
}

}  // namespace

std::vector<Export> find_exports(const LinkContext& context) {
  const auto& undefined = context.selection->undefined();

  // In the name of a kernel template, "sr" starts an expression such as T::value. Compilers differ in how they mangle
  // those, so such names are also compared by is_same_function().
  std::vector<std::string_view> dependent_names;
  for (const auto& [name, user] : undefined) {
    if (name.starts_with("_Z") && contains(name, "sr")) dependent_names.push_back(name);
  }

  // The name by which host code refers to the symbol, if it does.
  const auto wanted_name = [&](size_t unit, const DeviceSymbol& symbol) -> std::optional<std::string_view> {
    if (const auto user = undefined.find(symbol.name); user != undefined.end()) {
      const bool is_meant =
          symbol.kind == SymbolKind::Kernel ||
          means_device_variable(context.inputs, user->second, context.units[unit].object, context.command.shared);
      return is_meant ? std::optional(user->first) : std::nullopt;
    }

    if (symbol.kind != SymbolKind::Kernel) return std::nullopt;
    for (const std::string_view name : dependent_names) {
      if (is_same_function(symbol.name, name)) return name;
    }

    return context.command.seals && is_stub_for_others(context, unit, symbol)
               ? std::optional<std::string_view>(symbol.name)
               : std::nullopt;
  };

  // Of several files that have the symbol, one that is in the link anyway is preferred.
  std::map<std::string_view, size_t> owners;
  for (size_t unit = 0; unit < context.units.size(); ++unit) {
    if (!context.units[unit].record || context.units[unit].origin) continue;
    for (const DeviceSymbol& symbol : context.units[unit].best_known().symbols) {
      const auto name = symbol.registered && symbol.is_provided() ? wanted_name(unit, symbol) : std::nullopt;
      if (!name) continue;
      size_t& owner = owners.emplace(*name, unit).first->second;
      if (context.plan.modes[owner] == plan::Mode::Unlinked && context.plan.modes[unit] != plan::Mode::Unlinked)
        owner = unit;
    }
  }

  std::vector<Export> exports;
  for (const auto& [name, unit] : owners) exports.push_back({unit, name});
  return exports;
}

}  // namespace autordc
