// Finds the kernels and variables that only another object's host code needs. They need a name, and no rdc.
//
//     a.cu   extern __device__ int total;   cudaMemcpyToSymbol(total, ...);
//     b.cu   __device__ int total;
//
// No device code crosses here. But b.o keeps the shadow of `total`, the host variable that stands for it, local, and so
// a.o would not link. The same holds for the stub of a kernel template. So such a symbol gets a global alias in
// a copy of its object, whose device code stays as it is.
#include "autordc/binary/symbol_names.hpp"
#include "autordc/link/passes.hpp"

namespace autordc {
namespace {

// Host code that names a device variable hands it to the runtime, itself or through the variable's own file.
// Other code must mean some other symbol, which a shared library may well leave to the loader.
bool means_device_variable(const LinkContext& context, size_t user, size_t owner) {
  const auto uses_symbol_functions = [&context](size_t object) {
    return std::ranges::any_of(context.inputs.symbols(object), is_symbol_function, &HostSymbol::name);
  };
  if (context.inputs.objects()[user].has_device_code || uses_symbol_functions(user)) return true;
  return !context.command.shared && uses_symbol_functions(owner);
}

// The name by which host code refers to the symbol, if it does.
std::optional<std::string_view> wanted_name(const LinkContext& context, const plan::Unit& unit,
                                            const DeviceSymbol& symbol,
                                            const std::vector<std::string_view>& dependent_names) {
  const Selection& selection = *context.selection;
  const bool is_kernel = symbol.kind == SymbolKind::Kernel;
  const auto need = selection.undefined().find(symbol.name);
  const bool is_undefined = need != selection.undefined().end();
  if (is_undefined && (is_kernel || means_device_variable(context, need->second, unit.object))) return need->first;
  if (!is_kernel) return std::nullopt;

  for (const std::string_view name : dependent_names) {
    if (is_same_function(symbol.name, name)) return name;
  }

  // A sealed archive cannot know which of its kernel templates its users will launch.
  if (!context.command.seals || !selection.is_linked(unit.object)) return std::nullopt;
  const bool has_local_stub = symbol.linkage == Linkage::Weak && unit.build == plan::Build::WholeProgram;
  if (has_local_stub && !selection.definer(symbol.name)) return symbol.name;
  return std::nullopt;
}

}  // namespace

HostAliases find_aliases(const LinkContext& context) {
  // In the name of a kernel template, "sr" starts an expression such as T::value. Compilers differ in how they mangle
  // those, so such names are also compared by is_same_function().
  std::vector<std::string_view> dependent_names;
  for (const auto& [name, user] : context.selection->undefined()) {
    if (name.starts_with("_Z") && contains(name, "sr")) dependent_names.push_back(name);
  }

  // Of several files that have the symbol, one that is in the link anyway is preferred.
  const auto is_linked = [&context](size_t unit) { return context.plan.modes[unit] != plan::Mode::Unlinked; };
  HostAliases aliases;
  for (size_t index = 0; index < context.units.size(); ++index) {
    const plan::Unit& unit = context.units[index];
    if (!unit.record || unit.origin) continue;
    for (const DeviceSymbol& symbol : unit.best_known().symbols) {
      if (!symbol.registered || !symbol.is_provided()) continue;
      const std::optional<std::string_view> name = wanted_name(context, unit, symbol, dependent_names);
      if (!name) continue;
      size_t& owner = aliases.emplace(*name, index).first->second;
      if (!is_linked(owner) && is_linked(index)) owner = index;
    }
  }
  return aliases;
}

}  // namespace autordc
