#include "autordc/record/module.hpp"

namespace autordc {

void PointerFacts::sort() {
  for (Strings* list : {&called_prototypes, &taken_prototypes, &vtable_prototypes, &made_classes, &called_classes,
                        &open_prototypes, &pointer_types})
    sort_unique(*list);
  sort_unique(targets);
}

Strings PointerFacts::lacked_targets() const {
  Strings lacked = open_prototypes;
  std::erase_if(lacked, [this](const std::string& prototype) { return has_target(prototype); });
  if (!lacked.empty()) std::ranges::set_difference(called_classes, made_classes, std::back_inserter(lacked));
  return lacked;
}

std::vector<uint32_t> reached_from(const Module& module, std::vector<uint32_t> symbols) {
  std::vector<bool> seen(module.symbols.size());
  std::vector<uint32_t> reached;
  while (!symbols.empty()) {
    const uint32_t index = symbols.back();
    symbols.pop_back();
    if (seen[index]) continue;
    seen[index] = true;
    reached.push_back(index);
    append(symbols, module.symbols[index].uses);
  }
  return reached;
}

bool has_kernels(const Module& module) {
  return std::ranges::any_of(module.symbols, [](const DeviceSymbol& symbol) {
    return symbol.kind == SymbolKind::Kernel && symbol.registered;
  });
}

}  // namespace autordc
