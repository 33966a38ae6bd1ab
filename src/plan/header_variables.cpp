#include "autordc/plan/header_variables.hpp"

#include "autordc/plan/marker.hpp"
#include "autordc/support/graph.hpp"

namespace autordc::plan {
namespace {

// The variables that would follow the owner's kernels, and for which it has no copy, as the walk meets them. Its own
// are among them.
std::vector<Place> unmatched_variables(const Units& units, Definitions& definitions, size_t owner) {
  const Summary& code = *units[owner].code();
  std::vector<Place> kernels;
  for (uint32_t index = 0; index < code.symbols.size(); ++index) {
    if (code.symbols[index].kind == SymbolKind::Kernel || units[owner].build == Build::ByHand)
      kernels.push_back({owner, index});
  }

  std::vector<Place> unmatched;
  reachable(kernels, [&](Place place) {
    std::vector<Place> next;
    if (units[place.unit].code() == nullptr) return next;
    const DeviceSymbol& symbol = definitions.at(place);
    if (follows_kernel(symbol, units[place.unit]) && !find_own_copy(code, symbol)) unmatched.push_back(place);
    if (!symbol.is_defined()) next = definitions.providers_of(symbol.name);
    for (const uint32_t used : symbol.uses) next.push_back({place.unit, used});
    return next;
  });
  return unmatched;
}

}  // namespace

// The variable must come from a header, start as zero, and only be read on the device. It must also be plain that the
// lender does not mean its functions to read its own copy. That is so if the lender's host code never names it. In a
// header that forbids rdc, and so is made for whole programs alone, the header's own code may name it too. A static
// variable is each file's own even under rdc, so it follows only in such a header.
bool follows_kernel(const DeviceSymbol& variable, const Unit& lender) {
  const bool is_headers_variable = variable.kind == SymbolKind::Variable && variable.is_from_header;
  if (!is_headers_variable || !variable.is_blank || !variable.is_only_read()) return false;

  const bool is_never_named = variable.host_use == HostUse::None;
  if (!lender.forbids_rdc_macro()) return variable.linkage == Linkage::Strong && is_never_named;
  return variable.linkage != Linkage::Weak && (is_never_named || variable.host_use == HostUse::OnlyInItsHeader);
}

std::optional<uint32_t> find_own_copy(const Summary& borrower, const DeviceSymbol& variable) {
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

// For a kernel whose file has no copy of its own, such a variable is its lender's, and a copy like any other.
bool promote_for_unmatched_variables(Marker& marker) {
  const size_t unmatched_before = marker.unmatched_variables.size();
  for (size_t unit = 0; marker.has_per_file_variables && unit < marker.units.size(); ++unit) {
    if (!marker.plan.is_owner(unit) || marker.units[unit].code() == nullptr || marker.units[unit].users_dlink) continue;
    for (const Place place : unmatched_variables(marker.units, marker.definitions, unit)) {
      if (!marker.unmatched_variables.insert(place).second) continue;
      marker.promote(place.unit, marker.definitions.at(place).name);
      note_used_copy(marker, place);
    }
  }
  return marker.unmatched_variables.size() > unmatched_before;
}

}  // namespace autordc::plan
