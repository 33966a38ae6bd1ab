#include "autordc/plan/header_variables.hpp"

#include "autordc/toolkit/symbol_names.hpp"

namespace autordc::plan {

// A file that sets its own copy may mean its functions to read that one. It does not, if only the header's code names
// the variable, and that header is made for whole programs alone. A static one is each file's own under rdc too, so it
// follows only in such a header.
bool follows_kernel(const DeviceSymbol& variable, const Unit& lender) {
  if (variable.kind != SymbolKind::Variable || !variable.is_from_header || !variable.is_blank ||
      !variable.is_only_read())
    return false;
  const bool is_never_named = variable.host_use == HostUse::None;
  if (!lender.forbids_rdc_macro) return variable.linkage == Linkage::Strong && is_never_named;
  return variable.linkage != Linkage::Weak && (is_never_named || variable.host_use == HostUse::OnlyInItsHeader);
}

std::optional<uint32_t> find_stand_in(const Module& borrower, const DeviceSymbol& variable) {
  for (uint32_t index = 0; index < borrower.symbols.size(); ++index) {
    const DeviceSymbol& own = borrower.symbols[index];
    const bool is_set =
        own.host_use == HostUse::OnlyInItsHeader || (own.host_use == HostUse::Some && own.linkage == Linkage::Strong);
    if (is_set && own.linkage == variable.linkage && own.is_from_header && own.is_blank &&
        own.bytes == variable.bytes && name_in_source(own.name) == name_in_source(variable.name))
      return index;
  }
  return std::nullopt;
}

}  // namespace autordc::plan
