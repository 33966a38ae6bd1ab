#include "autordc/record/module.hpp"

namespace autordc {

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
