#include "autordc/binary/symbol_names.hpp"
#include "autordc/record/compiled_file.hpp"
#include "autordc/toolkit/function_types.hpp"

namespace autordc {
namespace {

void add_types(const PassFiles& pass, const FunctionAddresses& addresses, PointerFacts& pointers) {
  std::set<std::string_view> names;
  for (const auto& [name, access] : addresses) names.insert(name);
  const FunctionTypes types(pass.lowered_text.bytes(), names);

  for (const ptx::Symbol& symbol : pass.ptx) {
    const std::string_view name = without_static_prefix(symbol.name);
    if (name.starts_with("_ZTV")) append(pointers.made_classes, pass.lowered.polymorphic_roots(name));

    if (!addresses.contains(symbol.name)) continue;
    const bool is_let_out = addresses.at(symbol.name).leaks;
    pointers.targets.push_back({symbol.prototype, types.of_function(symbol.name).value_or(""), is_let_out});
    if (types.is_cast(symbol.name)) pointers.targets.push_back({symbol.prototype, "", is_let_out});
  }
  if (pointers.open_prototypes.empty()) return;
  if (types.has_member_pointers()) pointers.knows_classes = false;
  append(pointers.pointer_types, types.of_pointers());
  // A virtual call is lowered to a call through a pointer, with the object among its parameters.
  append(pointers.called_classes, pass.lowered.polymorphic_roots_in(join(types.of_pointers(), " ")));
}

}  // namespace

FunctionAddresses function_addresses(const Summary& summary, const SummaryBuilder& in_ptx) {
  const std::vector<DeviceSymbol>& symbols = in_ptx.summary().symbols;
  std::set<std::string_view> open;  // The variables that host code, or another file, can read.
  for (const DeviceSymbol& symbol : summary.symbols) {
    const bool is_exported = in_ptx.callers() == ptx::Callers::AnyFile && symbol.linkage == Linkage::Strong;
    if (is_exported || (symbol.registered && symbol.host_use != HostUse::None)) open.insert(symbol.name);
  }

  FunctionAddresses addresses;
  for (const DeviceSymbol& user : symbols) {
    if (!user.touches_pointers || is_vtable(user.name)) continue;
    const ptx::Access table = user.is_code() ? ptx::Access() : in_ptx.access(user.name);
    const bool shows_contents = table.leaks || table.leaks_contents || (!user.is_code() && open.contains(user.name));

    for (const uint32_t used : user.uses) {
      const ptx::Access direct = in_ptx.access(symbols[used].name);
      if (symbols[used].kind != SymbolKind::Function || !direct.is_named) continue;
      ptx::Access& address = addresses[symbols[used].name];
      address.add(direct);
      address.add({.compares = table.compares_contents, .leaks = shows_contents});
    }
  }
  return addresses;
}

PointerFacts pointer_facts(const Summary& summary, const CompiledFile& file) {
  PointerFacts pointers = file.in_ptx.summary().pointers;
  pointers.knows_classes = true;
  pointers.knows_types = true;
  if (pointers.empty()) return pointers;

  const FunctionAddresses addresses = function_addresses(summary, file.in_ptx);
  for (const PassFiles& pass : file.passes) add_types(pass, addresses, pointers);

  // All kernels count as one type.
  const std::string kernel(kKernelPrototype);
  if (has(pointers.called_prototypes, kernel)) pointers.pointer_types.push_back(kernel);
  if (has(pointers.taken_prototypes, kernel)) pointers.targets.push_back({kernel, kernel, true});
  pointers.sort();
  return pointers;
}

}  // namespace autordc
