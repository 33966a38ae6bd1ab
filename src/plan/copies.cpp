#include "autordc/plan/copies.hpp"

#include "autordc/plan/marker.hpp"

namespace autordc::plan {
namespace {

// The copies of two libraries can never be one. That is a fault only if one is borrowed, or has no purpose alone.
// To pass a constant by reference is no sign of that.
void leave_libraries_apart(const Marker& marker, std::vector<Copy>& copies) {
  const bool is_constant = std::ranges::any_of(copies, &DeviceSymbol::is_named_constant, &Copy::symbol);
  std::set<std::string_view> libraries;
  for (const Copy& copy : copies) {
    const std::optional<Origin>& origin = marker.units[copy.unit].origin;
    const CopyUse use = copy.symbol->copy_use;
    const bool is_one_sided =
        (use == CopyUse::Sets && !is_constant) || (use == CopyUse::Reads && copy.symbol->is_blank);
    if (origin ? marker.is_marked(copy.unit, copy.symbol->name) : is_one_sided) return;
    if (origin) libraries.insert(origin->library);
  }
  if (libraries.size() > 1) std::erase_if(copies, [&](const Copy& copy) { return marker.is_in_library(copy.unit); });
}

}  // namespace

bool must_be_one(const std::vector<Copy>& copies) {
  std::set<size_t> readers;
  std::set<size_t> setters;
  bool has_evidence = false;
  for (const Copy& copy : copies) {
    const CopyUse use = copy.symbol->copy_use;
    if (use != CopyUse::Sets) readers.insert(copy.unit);
    if (use != CopyUse::Reads) setters.insert(copy.unit);
    has_evidence |= use != CopyUse::StandsAlone || (copy.needs_rdc && copy.symbol->linkage == Linkage::Weak);
  }
  const bool is_one_files_matter = readers.size() == 1 && readers == setters;
  return has_evidence && !readers.empty() && !setters.empty() && !is_one_files_matter;
}

void note_copy(Marker& marker, size_t unit, const DeviceSymbol& symbol, bool needs_rdc) {
  if (marker.units[unit].is_finished || !symbol.is_copy(marker.units[unit].forbids_rdc_macro())) return;
  if (marker.noted_copies.insert(&symbol).second)
    marker.copies[{symbol.name, symbol.header}].push_back({unit, &symbol, needs_rdc});
}

// A whole program has only code that is in use. Of relocatable code, marking tells which is.
void note_own_copies(Marker& marker, size_t index) {
  const Unit& unit = marker.units[index];
  const bool is_all_in_use = unit.build == Build::WholeProgram || unit.is_relocatable_by_user();
  for (const DeviceSymbol& symbol : unit.own().symbols) {
    const bool may_be_hosts = symbol.registered && symbol.host_use != HostUse::None;
    const bool is_in_use = is_all_in_use || may_be_hosts || marker.overrides.copies_made_one.contains(symbol.name);
    if (is_in_use && symbol.is_defined()) note_copy(marker, index, symbol, !unit.is_plain());
  }
}

void note_used_copy(Marker& marker, Place place) {
  const DeviceSymbol& symbol = marker.definitions.at(place);
  if (symbol.is_defined() && !marker.plan.guessed.contains(place.unit)) note_copy(marker, place.unit, symbol, true);
}

// Once joined, a name's copies are forgotten, all but one for any later ones to join.
bool join_copies(Marker& marker) {
  const auto is_users = [&marker](const Copy& copy) { return marker.units[copy.unit].is_relocatable_by_user(); };
  const auto is_librarys_own = [&marker](const Copy& copy) {
    return marker.is_in_library(copy.unit) && !marker.is_marked(copy.unit, copy.symbol->name);
  };

  const size_t edges_before = marker.plan.edges.size();
  for (auto& [thing, copies] : marker.copies) {
    for (Copy& copy : copies) copy.needs_rdc |= !marker.is_plain(copy.unit);
    leave_libraries_apart(marker, copies);
    const bool is_decided = marker.made_one.contains(thing) || marker.overrides.copies_made_one.contains(thing.first);
    if (copies.size() < 2 || (!is_decided && !must_be_one(copies))) continue;
    if (std::ranges::all_of(copies, is_librarys_own) || std::ranges::all_of(copies, is_users)) continue;

    const Copy first = *std::ranges::find_if_not(copies, is_users);
    for (const Copy& copy : copies) {
      if (copy.unit != first.unit) marker.join_as_owners({copy.unit, first.unit, Reason::Copy, thing.first});
    }
    marker.made_one.insert(thing);
    copies = {first};
  }
  return marker.plan.edges.size() > edges_before;
}

}  // namespace autordc::plan
