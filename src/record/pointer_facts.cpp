#include "autordc/record/pointer_facts.hpp"

#include "autordc/binary/symbol_names.hpp"
#include "autordc/toolkit/function_types.hpp"

namespace autordc {
namespace {

using Addresses = std::map<std::string_view, ptx::Access>;

// The variables that host code, or another file, can read.
std::set<std::string_view> open_variables(const Summary& summary, ptx::Callers callers) {
  std::set<std::string_view> names;
  for (const DeviceSymbol& symbol : summary.symbols) {
    const bool is_exported = callers == ptx::Callers::AnyFile && symbol.linkage == Linkage::Strong;
    if (is_exported || (symbol.registered && symbol.host_use != HostUse::None)) names.insert(symbol.name);
  }
  return names;
}

void add_types(const PassFiles& files, const Addresses& addresses, PointerFacts& pointers) {
  std::set<std::string_view> names;
  for (const auto& [name, access] : addresses) names.insert(name);
  const FunctionTypes types(files.lowered_text.bytes(), names);

  for (const ptx::Symbol& symbol : files.ptx) {
    if (!addresses.contains(symbol.name)) continue;
    const bool is_let_out = addresses.at(symbol.name).leaks;
    pointers.targets.push_back({symbol.prototype, types.of_function(symbol.name).value_or(""), is_let_out});
    if (types.is_cast(symbol.name)) pointers.targets.push_back({symbol.prototype, "", is_let_out});
  }
  if (pointers.open_prototypes.empty()) return;
  if (types.has_member_pointers()) pointers.knows_classes = false;
  append(pointers.pointer_types, types.of_pointers());
  // A virtual call is lowered to a call through a pointer, with the object among its parameters.
  append(pointers.called_classes, files.lowered.polymorphic_roots_in(join(types.of_pointers(), " ")));
}

void add_made_classes(const PassFiles& files, PointerFacts& pointers) {
  for (const ptx::Symbol& symbol : files.ptx) {
    const std::string_view name = without_static_prefix(symbol.name);
    if (name.starts_with("_ZTV")) append(pointers.made_classes, files.lowered.polymorphic_roots(name));
  }
}

}  // namespace

Addresses function_addresses(const Summary& summary, const SummaryBuilder& compiled) {
  const std::vector<DeviceSymbol>& symbols = compiled.summary().symbols;
  const std::set<std::string_view> open = open_variables(summary, compiled.callers());
  Addresses addresses;
  for (const DeviceSymbol& user : symbols) {
    if (!user.touches_pointers || is_vtable(user.name)) continue;
    const ptx::Access table = user.is_code() ? ptx::Access() : compiled.access(user.name);
    const bool shows_contents = table.leaks || table.leaks_contents || (!user.is_code() && open.contains(user.name));

    for (const uint32_t used : user.uses) {
      const ptx::Access direct = compiled.access(symbols[used].name);
      if (symbols[used].kind != SymbolKind::Function || !direct.is_named) continue;
      ptx::Access& address = addresses[symbols[used].name];
      address.add(direct);
      address.add({.compares = table.compares_contents, .leaks = shows_contents});
    }
  }
  return addresses;
}

PointerFacts pointer_facts(const Summary& summary, const SummaryBuilder& compiled,
                           const std::deque<PassFiles>& passes) {
  PointerFacts pointers = compiled.summary().pointers;
  pointers.knows_classes = true;
  pointers.knows_types = true;
  if (pointers.empty()) return pointers;

  const Addresses addresses = function_addresses(summary, compiled);
  for (const PassFiles& files : passes) {
    add_types(files, addresses, pointers);
    add_made_classes(files, pointers);
  }
  // All kernels count as one type.
  const std::string kernel(kKernelPrototype);
  if (has(pointers.called_prototypes, kernel)) pointers.pointer_types.push_back(kernel);
  if (has(pointers.taken_prototypes, kernel)) pointers.targets.push_back({kernel, kernel, true});
  pointers.sort();
  return pointers;
}

}  // namespace autordc
