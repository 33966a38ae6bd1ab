#include "autordc/record/summary_builder.hpp"

#include <set>

#include "autordc/binary/cubin.hpp"
#include "autordc/binary/symbol_names.hpp"

namespace autordc {
namespace {

SymbolKind kind_of(const ptx::Symbol& symbol) {
  if (symbol.kind == ptx::Kind::Function) return SymbolKind::Function;
  if (symbol.kind == ptx::Kind::Kernel) return SymbolKind::Kernel;
  const bool is_made_by_compiler = symbol.linkage == ptx::Linkage::Private && symbol.mentions.empty() &&
                                   starts_with_any(symbol.name, {"$str", "__unnamed_", "__cudart_", "__const_"});
  return symbol.kind == ptx::Kind::Shared || is_made_by_compiler ? SymbolKind::Literal : SymbolKind::Variable;
}

Linkage linkage_of(const ptx::Symbol& symbol) {
  if (symbol.linkage == ptx::Linkage::Weak) return Linkage::Weak;
  if (symbol.linkage == ptx::Linkage::Visible) return Linkage::Strong;
  // An extern shared array is the launch's dynamic shared memory.
  if (symbol.linkage == ptx::Linkage::Extern && symbol.kind != ptx::Kind::Shared) return Linkage::Imported;
  return Linkage::Private;
}

DeviceUse use_of(const ptx::Access& access) {
  if (access.stores || access.compares || access.leaks) return DeviceUse::Exposes;
  return access.is_named ? DeviceUse::Loads : DeviceUse::None;
}

}  // namespace

DeviceSymbol& SummaryBuilder::add(DeviceSymbol symbol) {
  const auto [place, is_new] = indices_.emplace(symbol.name, static_cast<uint32_t>(summary_.symbols.size()));
  if (is_new) return summary_.symbols.emplace_back(std::move(symbol));

  DeviceSymbol& known = summary_.symbols[place->second];
  const bool is_defined_in_only_one = known.is_defined() != symbol.is_defined();
  if (!known.is_defined()) known = std::move(symbol);
  known.is_also_imported |= is_defined_in_only_one;
  return known;
}

DeviceSymbol* SummaryBuilder::find(std::string_view name) {
  const uint32_t* index = find_in(indices_, std::string(name));
  return index == nullptr ? nullptr : &summary_.symbols[*index];
}

void SummaryBuilder::add_ptx(const std::vector<ptx::Symbol>& symbols) {
  std::vector<uint32_t> indices;
  for (const ptx::Symbol& symbol : symbols) {
    DeviceSymbol added{.name = std::string(symbol.name),
                       .kind = kind_of(symbol),
                       .linkage = linkage_of(symbol),
                       .in_constant_bank = symbol.kind == ptx::Kind::Constant,
                       .bytes = symbol.bytes};
    if (symbol.is_dynamic_shared()) added.dynamic_alignment = symbol.alignment;
    if (added.kind == SymbolKind::Variable) {
      added.device_use = DeviceUse::None;
      added.is_blank = symbol.body.empty() && added.is_defined();
    }
    indices.push_back(indices_.at(add(std::move(added)).name));
  }

  const std::vector<ptx::Access> accesses = ptx::accesses(symbols, callers_);
  for (size_t index = 0; index < symbols.size(); ++index) {
    add_uses(symbols, indices, index);
    DeviceSymbol& added = summary_.symbols[indices[index]];
    added.declares_state |= symbols[index].declares_state && added.kind == SymbolKind::Function;
    if (added.kind == SymbolKind::Variable) added.device_use = std::max(added.device_use, use_of(accesses[index]));
    if (accesses[index].is_named) accesses_[added.name].add(accesses[index]);
  }
}

ptx::Access SummaryBuilder::access(std::string_view name) const {
  const auto found = accesses_.find(name);
  return found == accesses_.end() ? ptx::Access() : found->second;
}

// `user` is an index into `symbols`, and `indices` gives the index that each of those has in the summary.
void SummaryBuilder::add_uses(const std::vector<ptx::Symbol>& symbols, const std::vector<uint32_t>& indices,
                              size_t user) {
  DeviceSymbol& added = summary_.symbols[indices[user]];
  PointerFacts& pointers = summary_.pointers;

  // The calls are counted for the last architecture.
  added.repeated_calls.clear();
  std::set<uint32_t> called;
  for (const ptx::Call& call : symbols[user].calls) {
    if (!call.callee) continue;
    added.uses.push_back(indices[*call.callee]);
    if (!called.insert(*call.callee).second) added.repeated_calls.push_back(indices[*call.callee]);
    if (!is_device_launch(symbols[*call.callee].name)) continue;
    pointers.called_prototypes.emplace_back(kKernelPrototype);
    pointers.open_prototypes.emplace_back(kKernelPrototype);
  }

  for (const uint32_t mentioned : symbols[user].mentions) {
    added.uses.push_back(indices[mentioned]);
    // To name a kernel or a function other than in a call is to take its address.
    if (symbols[mentioned].kind == ptx::Kind::Kernel) pointers.taken_prototypes.emplace_back(kKernelPrototype);
    if (symbols[mentioned].kind != ptx::Kind::Function) continue;
    added.touches_pointers = true;
    Strings& prototypes = is_vtable(added.name) ? pointers.vtable_prototypes : pointers.taken_prototypes;
    prototypes.push_back(symbols[mentioned].prototype);
  }

  added.touches_pointers |= !symbols[user].called_prototypes.empty();
  append(pointers.called_prototypes, symbols[user].called_prototypes);
  append(pointers.open_prototypes, ptx::open_prototypes(symbols[user]));
  sort_unique(added.uses);
}

// Only the symbol table is read, so the symbols get no uses.
void SummaryBuilder::add_cubin(std::string_view cubin) {
  constexpr unsigned kSpaceMask = 0xE0;
  constexpr unsigned kSharedSpace = 0x40;

  const elf::File file(cubin);
  const cubin::PointerUse pointer_use = cubin::pointer_use(file);
  if (pointer_use.takes_addresses) summary_.pointers.taken_prototypes.emplace_back(kAnyPrototype);
  if (pointer_use.calls_through_pointers) summary_.pointers.called_prototypes.emplace_back(kAnyPrototype);

  for (const elf::Symbol& symbol : file.symbols(elf::Scope::All)) {
    const bool is_linkers_own = !symbol.is_defined() && symbol.binding() != STB_GLOBAL;
    if (is_linkers_own || symbol.type() == STT_SECTION) continue;
    if (symbol.name.empty() || !is_plain(symbol.name, "$")) continue;

    if ((symbol.entry.st_other & kSpaceMask) == kSharedSpace) {
      if (symbol.binding() == STB_WEAK) add({std::string(symbol.name), SymbolKind::Literal, Linkage::Weak});
      continue;
    }

    DeviceSymbol added{.name = std::string(symbol.name), .kind = SymbolKind::Variable, .bytes = symbol.entry.st_size};
    if (symbol.type() == STT_FUNC) added.kind = cubin::is_kernel(symbol) ? SymbolKind::Kernel : SymbolKind::Function;
    if (symbol.binding() == STB_WEAK) added.linkage = Linkage::Weak;
    if (symbol.binding() == STB_GLOBAL) added.linkage = symbol.is_defined() ? Linkage::Strong : Linkage::Imported;
    add(std::move(added));
  }
}

Summary SummaryBuilder::finish() {
  summary_.pointers.sort();
  return std::move(summary_);
}

}  // namespace autordc
