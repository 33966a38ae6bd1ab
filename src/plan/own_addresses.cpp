#include "autordc/plan/own_addresses.hpp"

namespace autordc::plan {

std::vector<bool> addresses_in_own_code(const Summary& twin) {
  std::vector<uint32_t> entries;
  for (uint32_t index = 0; index < twin.symbols.size(); ++index) {
    if (twin.symbols[index].registered && twin.symbols[index].kind != SymbolKind::Literal) entries.push_back(index);
  }

  std::vector<bool> is_held(twin.symbols.size());
  for (const uint32_t user : reached_from(twin, entries)) {
    for (const uint32_t used : twin.symbols[user].uses) {
      const DeviceSymbol& symbol = twin.symbols[used];

      // A use does not tell a call from the taking of an address, so any use by code that handles pointers counts.
      const bool is_function = symbol.kind == SymbolKind::Function;
      const bool may_hold = is_function ? twin.symbols[user].touches_pointers : symbol.device_use == DeviceUse::Exposes;
      if (may_hold) is_held[used] = true;
    }
  }
  return is_held;
}

}  // namespace autordc::plan
