#include "autordc/plan/islands.hpp"

namespace autordc::plan {

std::vector<Island> collect_islands(const Units& units, const Plan& plan, const Definitions& definitions,
                                    DisjointSets& sets) {
  // A set is an island if it has an owner. The files of the user's own device link do not count for that, as they need
  // nothing from us unless another file has joined them.
  std::unordered_map<size_t, size_t> island_of_root;
  for (size_t unit = 0; unit < units.size(); ++unit) {
    if (plan.modes[unit] >= Mode::Promoted && !units[unit].users_dlink)
      island_of_root.try_emplace(sets.root(unit), island_of_root.size());
  }
  std::vector<Island> islands(island_of_root.size());
  const auto island_of = [&](size_t unit) -> Island* {
    const auto found = island_of_root.find(sets.root(unit));
    return found == island_of_root.end() ? nullptr : &islands[found->second];
  };

  for (size_t unit = 0; unit < units.size(); ++unit) {
    if (Island* island = island_of(unit)) island->members.push_back(unit);
  }
  for (const Edge& edge : plan.edges) {
    Island* island = island_of(edge.user);
    if (island == nullptr) continue;
    island->joined_by_pointer |= edge.reason >= Reason::Pointer;
    island->has_guess |= edge.basis == Basis::Guess;
    if (edge.reason == Reason::Copy) island->copies_made_one.push_back(edge.symbol);
  }
  if (Island* island = plan.numbered.empty() ? nullptr : island_of(plan.numbered[0])) island->numbers_functions = true;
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

std::vector<Conflict> find_namesakes(const std::vector<Island>& islands, const Definitions& definitions) {
  std::vector<Conflict> conflicts;
  for (const Island& island : islands) {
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
  return conflicts;
}

}  // namespace autordc::plan
