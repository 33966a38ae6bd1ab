#include "autordc/plan/marker.hpp"

#include "autordc/plan/header_variables.hpp"
#include "autordc/plan/library_pointers.hpp"

namespace autordc::plan {
namespace {

// The constants and functions whose addresses a twin's kernels or variables may have.
std::set<uint32_t> addresses_in_own_code(const Summary& twin) {
  std::vector<uint32_t> entries;
  for (uint32_t index = 0; index < twin.symbols.size(); ++index) {
    if (twin.symbols[index].registered && twin.symbols[index].kind != SymbolKind::Literal) entries.push_back(index);
  }

  std::set<uint32_t> held;
  for (const uint32_t user : reached_from(twin, entries)) {
    for (const uint32_t used : twin.symbols[user].uses) {
      const DeviceSymbol& symbol = twin.symbols[used];

      // A use does not tell a call from the taking of an address, so any use by code that handles pointers counts.
      const bool is_function = symbol.kind == SymbolKind::Function;
      const bool may_hold = is_function ? twin.symbols[user].touches_pointers : symbol.device_use == DeviceUse::Exposes;
      if (may_hold) held.insert(used);
    }
  }
  return held;
}

}  // namespace

Reason reason_for(SymbolKind kind) {
  if (kind == SymbolKind::Function) return Reason::Function;
  return kind == SymbolKind::Kernel ? Reason::Kernel : Reason::Variable;
}

Marker::Marker(const Units& all_units, const Overrides& all_overrides) : units(all_units), overrides(all_overrides) {
  plan.modes.assign(units.size(), Mode::Unlinked);
  plan.promoted_for.resize(units.size());
  for (size_t unit = 0; unit < units.size(); ++unit) {
    is_marked_.emplace_back(units[unit].best_known().symbols.size());
    if (units[unit].is_linked) link(unit);
  }
}

bool Marker::is_marked(size_t unit, std::string_view name) const {
  const std::vector<DeviceSymbol>& symbols = units[unit].best_known().symbols;
  const auto found = std::ranges::find(symbols, name, &DeviceSymbol::name);
  return found != symbols.end() && is_marked_[unit][static_cast<size_t>(found - symbols.begin())];
}

bool Marker::is_plain(size_t unit) const {
  return units[unit].is_plain() && (!plan.is_owner(unit) || plan.guessed.contains(unit));
}

// Takes a unit into the link. An archive member may come late, when device code turns out to need it.
void Marker::link(size_t unit) {
  if (plan.modes[unit] != Mode::Unlinked) return;
  plan.modes[unit] = is_whole_program(unit) ? Mode::WholeProgram : Mode::Relocatable;
  unstarted_.push_back(unit);
}

void Marker::make_lender(size_t unit) {
  link(unit);
  plan.modes[unit] = std::max(plan.modes[unit], Mode::Lender);
}

// Follows all that one unit's entries lead to before it starts on the next unit.
void Marker::mark_all() {
  while (!unvisited_.empty() || !unstarted_.empty()) {
    if (unvisited_.empty()) {
      start(unstarted_.front());
      unstarted_.pop_front();
    } else {
      const Place place = unvisited_.back();
      unvisited_.pop_back();
      visit(place);
    }
  }
}

void Marker::start(size_t index) {
  const Unit& unit = units[index];
  note_own_copies(*this, index);
  const bool may_be_numbered = overrides.numbers_functions && unit.build != Build::DeviceRuntime;
  if (may_be_numbered && has_function_pointers(unit.own().pointers)) number(*this, index);

  // The files of a user's own device link can only be joined all together, and so can those that have none yet.
  if (unit.is_relocatable_by_user())
    sets.join(index, first_by_users_dlink_.try_emplace(unit.users_dlink, index).first->second);
  if (unit.users_dlink) return;  // That link has resolved it already.
  if (!is_whole_program(index)) return mark_entries(index);

  // A whole-program file has nothing to mark, unless its own code gives a reason to promote it.
  if (unit.record->calls_runtime_stubs) promote(index, "the device runtime");
  if (!unit.kept_variables.empty()) promote_on_guess(index, unit.kept_variables[0]);
  for (const DeviceSymbol& symbol : unit.own().symbols) {
    if (symbol.linkage == Linkage::Imported) import_variable(index, symbol);
  }
  if (unit.record->wants_direct_calls && unit.twin() != nullptr && !unit.is_merged) wants_direct_calls.push_back(index);
}

void Marker::mark_entries(size_t unit) {
  for (uint32_t index = 0; index < is_marked_[unit].size(); ++index) {
    if (units[unit].is_entry(definitions.at({unit, index}))) mark({unit, index});
  }
  mark_dead_imports(unit);
}

// Where nvlink keeps dead code, even the imports of that code must be resolved.
void Marker::mark_dead_imports(size_t unit) {
  if (!overrides.keeps_dead_code.contains(unit)) return;
  for (uint32_t index = 0; index < is_marked_[unit].size(); ++index) {
    if (!definitions.at({unit, index}).is_defined()) mark({unit, index});
  }
}

void Marker::mark(Place place) {
  if (units[place.unit].users_dlink || is_marked_[place.unit][place.symbol]) return;
  is_marked_[place.unit][place.symbol] = true;
  unvisited_.push_back(place);
}

void Marker::visit(Place place) {
  const DeviceSymbol& symbol = definitions.at(place);
  if (symbol.linkage == Linkage::Imported) return import(place.unit, symbol);
  if (symbol.is_also_imported) borrow(place.unit, symbol, definitions.choose(symbol.name, place.unit));
  if (symbol.kind == SymbolKind::Literal && symbol.linkage == Linkage::Private) find_shared_memory(place.unit, symbol);
  if (symbol.touches_pointers && is_in_library(place.unit)) note_borrowed_pointers(*this, place);
  if (symbol.touches_pointers) share_function_addresses(place);

  const bool is_per_file = follows_kernel(symbol, units[place.unit]);
  has_per_file_variables |= is_per_file;
  if (!is_per_file && has_identity(place)) promote(place.unit, symbol.name);
  if (units[place.unit].is_library_variable(place.symbol)) return;
  for (const uint32_t used : symbol.uses) {
    mark({place.unit, used});
    if (!follows_kernel(definitions.at({place.unit, used}), units[place.unit]))
      note_used_copy(*this, {place.unit, used});
  }
}

// A lender's kernels keep their originals, and borrowers get copies. That is wrong for anything of which the program
// can tell two copies apart.
bool Marker::has_identity(Place place) {
  const DeviceSymbol& symbol = definitions.at(place);
  if (symbol.kind == SymbolKind::Variable || symbol.kind == SymbolKind::Kernel) return true;
  return symbol.touches_pointers || symbol.declares_state || (symbol.is_named_constant && is_address_held(place));
}

// A record lists an extern __shared__ variable as a private literal, so any such literal may be another file's. An
// array of no size is not: it is the launch's dynamic shared memory, whatever another file defines.
void Marker::find_shared_memory(size_t user, const DeviceSymbol& symbol) {
  if (symbol.bytes == 0 || plan.guessed.contains(user)) return;
  for (const Place provider : definitions.choose(symbol.name, user)) {
    const DeviceSymbol& other = definitions.at(provider);
    if (other.kind == SymbolKind::Literal && other.linkage == Linkage::Strong) return borrow(user, symbol, {provider});
  }
}

// Whether the own kernels of a file that is still whole-program could compare this address with a borrower's.
bool Marker::is_address_held(Place place) {
  if (plan.is_owner(place.unit) || units[place.unit].code() == nullptr) return false;
  const auto [known, is_new] = own_addresses_.try_emplace(place.unit);
  if (is_new) known->second = addresses_in_own_code(units[place.unit].best_known());
  return known->second.contains(place.symbol);
}

// Code that handles pointers may take the address of a function that it imports. If the provider's own kernels hold
// that address too, the two must be equal, so the provider cannot stay a lender.
void Marker::share_function_addresses(Place user) {
  for (const uint32_t used : definitions.at(user).uses) {
    const DeviceSymbol& function = definitions.at({user.unit, used});
    if (function.kind != SymbolKind::Function || function.linkage != Linkage::Imported) continue;
    for (const Place provider : definitions.providers_of(function.name)) {
      if (!is_whole_program(provider.unit) || !is_address_held(provider)) continue;
      link(provider.unit);
      promote(provider.unit, function.name);
      if (is_in_library(provider.unit) && !is_in_library(user.unit)) share_address(*this, user.unit, provider);
    }
  }
}

// Whether the unit's relocatable code is at hand. If not, it is asked for, or its lack is noted.
bool Marker::ask_for_code(size_t unit, std::optional<size_t> user, std::string_view symbol) {
  if (units[unit].code() != nullptr) return true;
  if (units[unit].twin_error) {
    plan.obstacles.push_back({unit, user, symbol});
  } else {
    plan.wanted_twins.push_back(unit);
  }
  return false;
}

void Marker::promote(size_t unit, std::string_view symbol) {
  if (plan.is_owner(unit) || is_in_library(unit)) return;
  plan.modes[unit] = Mode::Promoted;
  plan.promoted_for[unit] = symbol;
  if (ask_for_code(unit, std::nullopt, symbol)) mark_entries(unit);
}

void Marker::import(size_t user, const DeviceSymbol& symbol) {
  const std::vector<Place>& providers = definitions.providers_of(symbol.name);
  if (!providers.empty()) return borrow(user, symbol, providers);

  if (symbol.kind == SymbolKind::Variable && is_whole_program(user) && !is_in_library(user)) {
    plan.variables_defined_nowhere.push_back({user, symbol.name});
    promote(user, symbol.name);
  } else {
    plan.unresolved.push_back({user, symbol.name});
  }
}

// Joins the user to each provider, and goes on marking there.
void Marker::borrow(size_t user, const DeviceSymbol& symbol, const std::vector<Place>& providers) {
  for (const Place provider : providers) {
    if (!ask_for_code(provider.unit, user, symbol.name)) {
      awaited.push_back(provider);
      continue;
    }
    make_lender(provider.unit);
    sets.join(user, provider.unit);
    plan.edges.push_back({user, provider.unit, reason_for(symbol.kind), symbol.name});
    if (definitions.at(provider).kind == SymbolKind::Variable) promote(provider.unit, symbol.name);
    // What the importer does to the copy that it gets, it does to all.
    if (definitions.at(provider).linkage == Linkage::Weak) note_copy(*this, user, symbol, true);
    mark(provider);
    mark_dead_imports(provider.unit);
  }
}

// A whole-program file uses an extern variable, of which nvcc gave it a private copy. If another file defines the
// variable, both are promoted. The import is followed at once, so that both twins are asked for in the same round.
void Marker::import_variable(size_t user, const DeviceSymbol& symbol) {
  if (definitions.providers_of(symbol.name).empty()) {
    plan.variables_defined_nowhere.push_back({user, symbol.name});
    return note_copy(*this, user, symbol, false);
  }
  promote(user, symbol.name);
  import(user, symbol);
}

void Marker::promote_on_guess(size_t unit, std::string_view symbol) {
  if (is_plain(unit) && !is_in_library(unit)) plan.guessed.insert(unit);
  promote(unit, symbol);
}

// For what both units' own kernels or host code use.
void Marker::join_as_owners(const Edge& edge) {
  sets.join(edge.user, edge.provider);
  plan.edges.push_back(edge);
  for (const size_t unit : {edge.user, edge.provider}) {
    if (edge.basis == Basis::Proof) {
      plan.guessed.erase(unit);
      promote(unit, edge.symbol);
    } else {
      promote_on_guess(unit, edge.symbol);
    }
  }
}

}  // namespace autordc::plan
