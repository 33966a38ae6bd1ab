#include "autordc/plan/header_variables.hpp"

#include "autordc/binary/symbol_names.hpp"

namespace autordc::plan {

// The variable must come from a header, start as zero, and only be read on the device. It must also be plain that the
// lender does not mean its functions to read its own copy. That is so if the lender's host code never names it. In a
// header that forbids rdc, and so is made for whole programs alone, the header's own code may name it too. A static
// variable is each file's own even under rdc, so it follows only in such a header.
bool follows_kernel(const DeviceSymbol& variable, const Unit& lender) {
  if (variable.kind != SymbolKind::Variable || !variable.is_from_header || !variable.is_blank ||
      !variable.is_only_read())
    return false;

  const bool is_never_named = variable.host_use == HostUse::None;
  if (!lender.forbids_rdc_macro()) return variable.linkage == Linkage::Strong && is_never_named;
  return variable.linkage != Linkage::Weak && (is_never_named || variable.host_use == HostUse::OnlyInItsHeader);
}

std::optional<uint32_t> find_stand_in(const Summary& borrower, const DeviceSymbol& variable) {
  for (uint32_t index = 0; index < borrower.symbols.size(); ++index) {
    const DeviceSymbol& own = borrower.symbols[index];
    const bool is_set =
        own.host_use == HostUse::OnlyInItsHeader || (own.host_use == HostUse::Some && own.linkage == Linkage::Strong);
    const bool is_alike =
        own.linkage == variable.linkage && own.is_from_header && own.is_blank && own.bytes == variable.bytes;
    if (is_set && is_alike && name_in_source(own.name) == name_in_source(variable.name)) return index;
  }
  return std::nullopt;
}

std::vector<Place> followers_without_stand_in(const Units& units, Definitions& definitions, size_t owner) {
  const Summary& code = *units[owner].code();
  std::vector<Place> pending;
  for (uint32_t index = 0; index < code.symbols.size(); ++index) {
    if (code.symbols[index].kind == SymbolKind::Kernel || units[owner].build == Build::ByHand)
      pending.push_back({owner, index});
  }

  std::set<Place> seen;
  std::vector<Place> unmatched;
  while (!pending.empty()) {
    const Place place = pending.back();
    pending.pop_back();
    if (units[place.unit].code() == nullptr || !seen.insert(place).second) continue;
    const DeviceSymbol& symbol = definitions.at(place);
    if (symbol.linkage == Linkage::Imported) append(pending, definitions.providers_of(symbol.name));
    for (const uint32_t used : symbol.uses) pending.push_back({place.unit, used});
    if (follows_kernel(symbol, units[place.unit]) && !find_stand_in(code, symbol)) unmatched.push_back(place);
  }
  return unmatched;
}

}  // namespace autordc::plan
