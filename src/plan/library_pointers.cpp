#include "autordc/plan/library_pointers.hpp"

#include "autordc/plan/pointer_joins.hpp"

namespace autordc::plan {
namespace {

constexpr size_t kLibrarysKernels = SIZE_MAX;

// A call of a user that `is_joined` by a pointer has another file's functions to mean, and so proves nothing.
void add_crossings(const PointerUser& user, bool is_joined, const LibraryPointers& library, bool lends, Plan& plan) {
  std::set<std::pair<bool, std::string_view>> seen;
  for (const Edge& edge : match_pointers({user, {kLibrarysKernels, &library.facts}}).joins) {
    const bool library_calls = edge.user == kLibrarysKernels;
    if (edge.symbol == kKernelPrototype || !seen.emplace(library_calls, edge.symbol).second) continue;

    const Crossing crossing{user.unit, library.library, edge.reason, edge.symbol, library_calls};
    const bool is_proof = edge.basis == Basis::Proof && (library_calls || !is_joined);
    if (library.numbers_functions) {
      plan.crossings.push_back(crossing);
    } else if (is_proof || lends) {
      plan.raw_crossings.push_back(crossing);
    }
  }

  // Two addresses may be compared though nothing calls either.
  const Strings& taken = user.facts->taken_prototypes;
  for (const std::string& prototype : library.facts.taken_prototypes) {
    const bool is_taken_here = has(taken, prototype) || has(taken, kAnyPrototype);
    if (library.numbers_functions && prototype != kKernelPrototype && is_taken_here)
      return plan.crossings.push_back({user.unit, library.library, Reason::Pointer, prototype, false});
  }
}

void find_crossings(const Units& units, const std::vector<PointerUser>& users, Plan& plan) {
  std::set<size_t> joined_by_pointer;
  std::set<std::string_view> lenders;
  for (const Edge& edge : plan.edges) {
    const Unit& provider = units[edge.provider];
    if (edge.reason >= Reason::Pointer) joined_by_pointer.insert(edge.user);
    if (edge.reason <= Reason::Variable && provider.origin) lenders.insert(provider.origin->library);
  }

  plan.crossings.clear();
  plan.raw_crossings.clear();
  for (const Unit& unit : units) {
    if (!unit.origin) continue;
    for (const LibraryPointers& library : unit.origin->pointers) {
      for (const PointerUser& user : users)
        add_crossings(user, joined_by_pointer.contains(user.unit), library, lenders.contains(library.library), plan);
    }
  }
}

}  // namespace

bool has_function_pointers(const PointerFacts& facts) {
  const auto has_function = [](const Strings& prototypes) {
    return std::ranges::any_of(prototypes, [](const std::string& prototype) { return prototype != kKernelPrototype; });
  };
  return has_function(facts.called_prototypes) || has_function(facts.taken_prototypes) ||
         !facts.vtable_prototypes.empty();
}

// True if that is news.
bool number(Marker& marker, size_t unit) {
  if (!marker.numbered.insert(unit).second) return false;
  if (!marker.first_numbered) marker.first_numbered = unit;
  marker.join_as_owners({unit, *marker.first_numbered, Reason::Pointer, kForNumbers});
  return true;
}

// A copy of a library's code takes its own addresses, but its variable holds those of the library.
void note_borrowed_pointers(Marker& marker, Place place) {
  marker.lends_pointers.insert(place.unit);
  const Unit& unit = marker.units[place.unit];
  if (unit.origin->numbers_functions || unit.is_library_variable(place.symbol))
    share_address(marker, place.unit, place);
}

void share_address(Marker& marker, size_t user, Place in_library) {
  const Origin& origin = *marker.units[in_library.unit].origin;
  const DeviceSymbol& symbol = marker.definitions.at(in_library);
  if (origin.numbers_functions) {
    number(marker, user);
  } else {
    marker.raw_addresses.push_back({user, origin.library, reason_for(symbol.kind), symbol.name});
  }
}

bool join_for_numbers(Marker& marker) {
  find_crossings(marker.units, pointer_users(marker), marker.plan);
  append(marker.plan.raw_crossings, marker.raw_addresses);

  bool has_joined = false;
  for (const Crossing& crossing : marker.plan.crossings) has_joined |= number(marker, crossing.unit);
  return has_joined;
}

// A number may come from anywhere, so a call needs a copy of each function that a library offers with its prototype.
bool mark_pointer_targets(Marker& marker) {
  if (!marker.first_numbered) return false;
  Plan& plan = marker.plan;
  plan.numbered.clear();
  for (size_t unit = 0; unit < marker.units.size(); ++unit) {
    if (marker.sets.are_joined(unit, *marker.first_numbered)) plan.numbered.push_back(unit);
  }

  std::set<std::string_view> called;
  for (const PointerUser& user : pointer_users(marker)) {
    const Strings& prototypes = user.facts->called_prototypes;
    if (std::ranges::binary_search(plan.numbered, user.unit)) called.insert(prototypes.begin(), prototypes.end());
  }

  const size_t targets_before = plan.pointer_targets.size();
  for (size_t unit = 0; unit < marker.units.size(); ++unit) {
    for (const auto& [symbol, prototype] : marker.units[unit].pointer_targets) {
      if (!called.contains(prototype) || !marker.marked_targets.insert({unit, symbol}).second) continue;
      marker.make_lender(unit);
      marker.sets.join(unit, *marker.first_numbered);
      plan.pointer_targets.push_back({unit, symbol});
      marker.mark({unit, symbol});
    }
  }
  return plan.pointer_targets.size() > targets_before;
}

}  // namespace autordc::plan
