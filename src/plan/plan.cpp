// Lets marking and the rules take turns until nothing changes, and then sorts the units into islands.
#include "autordc/plan/marker.hpp"
#include "autordc/support/graph.hpp"

namespace autordc::plan {
namespace {

std::vector<Island> collect_islands(const Units& units, const Plan& plan, const Definitions& definitions,
                                    DisjointSets& sets) {
  // A set is an island if it has an owner. The files of the user's own device link do not count for that, as they need
  // nothing from us unless another file has joined them.
  std::unordered_map<size_t, size_t> island_of_root;
  for (size_t unit = 0; unit < units.size(); ++unit) {
    if (plan.is_owner(unit) && !units[unit].users_dlink)
      island_of_root.try_emplace(sets.root(unit), island_of_root.size());
  }
  std::vector<Island> islands(island_of_root.size());
  const auto island_of = [&](size_t unit) -> Island* {
    const auto found = island_of_root.find(sets.root(unit));
    return found == island_of_root.end() ? nullptr : &islands[found->second];
  };

  for (size_t unit = 0; unit < units.size(); ++unit) {
    Island* island = island_of(unit);
    if (island == nullptr) continue;
    island->members.push_back(unit);
    island->numbers_functions = std::ranges::binary_search(plan.numbered, unit);
  }
  for (const Edge& edge : plan.edges) {
    Island* island = island_of(edge.user);
    if (island == nullptr) continue;
    island->joined_by_pointer |= edge.reason >= Reason::Pointer;
    island->has_guess |= edge.basis == Basis::Guess;
    if (edge.reason == Reason::Copy) island->copies_made_one.push_back(edge.symbol);
  }
  for (Island& island : islands) sort_unique(island.copies_made_one);

  for (const std::string_view name : definitions.defined_twice()) {
    std::map<Island*, size_t> counts;
    for (const Place place : definitions.of(name)) {
      Island* island = island_of(place.unit);
      if (island == nullptr || definitions.at(place).linkage != Linkage::Strong) continue;
      if (++counts[island] == 2 && !std::ranges::binary_search(island->copies_made_one, name))
        island->duplicates.push_back(name);
    }
  }
  return islands;
}

// An island makes all variables of a name one, which is wrong if they come from several headers.
void find_namesakes(const Island& island, const Definitions& definitions, std::vector<Conflict>& conflicts) {
  for (const std::string_view name : island.copies_made_one) {
    std::optional<Place> first;
    for (const Place place : definitions.of(name)) {
      if (!std::ranges::binary_search(island.members, place.unit)) continue;
      if (!first) first = place;
      if (definitions.at(place).header == definitions.at(*first).header) continue;
      conflicts.push_back({Conflict::Kind::Namesake, first->unit, place.unit, name});
      break;
    }
  }
}

// Only a twin shows what a lent function needs in turn, so a chain of calls would take a round of planning for each
// file. The records say what each function probably leads to, and those twins are asked for in the same round.
void anticipate_twins(Marker& marker) {
  const auto can_get_twin = [&marker](size_t unit) {
    return !marker.units[unit].code() && !marker.units[unit].twin_error;
  };
  const auto probable_needs = [&](Place place) {
    std::vector<Place> needs;
    if (!can_get_twin(place.unit)) return needs;
    for (const std::string& name : marker.definitions.at(place).leads_to)
      append(needs, marker.definitions.providers_of(name));
    return needs;
  };
  for (const Place place : reachable(marker.awaited, probable_needs)) {
    if (can_get_twin(place.unit)) marker.plan.wanted_twins.push_back(place.unit);
  }
}

}  // namespace

Plan make_plan(const Units& units, const Overrides& overrides) {
  Marker marker(units, overrides);

  // The rules wait until marking has ended. What one of them promotes must be marked in turn.
  const auto rules = {promote_for_unmatched_variables, join_copies, join_by_pointer, join_for_numbers,
                      mark_pointer_targets};
  do {
    marker.mark_all();
  } while (std::ranges::any_of(rules, [&marker](const auto& rule) { return rule(marker); }));
  anticipate_twins(marker);

  Plan& plan = marker.plan;
  sort_unique(plan.wanted_twins);
  plan.islands = collect_islands(units, plan, marker.definitions, marker.sets);
  plan.conflicts = marker.definitions.overridden_defaults();
  for (const Island& island : plan.islands) find_namesakes(island, marker.definitions, plan.conflicts);
  return std::move(plan);
}

}  // namespace autordc::plan
