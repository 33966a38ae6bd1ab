#include "autordc/record/summary.hpp"

#include "autordc/support/graph.hpp"

namespace autordc {

void PointerFacts::sort() {
  for (Strings* list : {&called_prototypes, &taken_prototypes, &vtable_prototypes, &made_classes, &called_classes,
                        &open_prototypes, &pointer_types})
    sort_unique(*list);
  sort_unique(targets);
}

Strings PointerFacts::lacked_targets() const {
  Strings lacked;
  for (const std::string& prototype : open_prototypes) {
    const bool has_own = has_target(prototype);
    if (!has_own) lacked.push_back(prototype);
    for (const std::string& root : called_classes) {
      if (!has_own || !has(made_classes, root)) lacked.push_back(root + prototype);
    }
  }
  return lacked;
}

std::vector<uint32_t> reached_from(const Summary& summary, std::vector<uint32_t> symbols) {
  std::vector<uint32_t> reached;
  reachable(std::move(symbols), [&](uint32_t index) {
    reached.push_back(index);
    return summary.symbols[index].uses;
  });
  return reached;
}

bool has_kernels(const Summary& summary) {
  return std::ranges::any_of(summary.symbols, [](const DeviceSymbol& symbol) {
    return symbol.kind == SymbolKind::Kernel && symbol.registered;
  });
}

}  // namespace autordc
