#include "autordc/plan/pointer_joins.hpp"

#include <map>

namespace autordc::plan {
namespace {

using Users = std::vector<const PointerUser*>;

struct Parties {
  Users callers;
  Users address_takers;
  Users vtable_makers;
};

using PartiesByName = std::map<std::string_view, Parties>;

template <class Wanted>
Users only(Users users, const Wanted& wanted) {
  std::erase_if(users, [&wanted](const PointerUser* user) { return !wanted(*user); });
  return users;
}

std::vector<size_t> units_of(const Users& users) {
  std::vector<size_t> units;
  for (const PointerUser* user : users) units.push_back(user->unit);
  sort_unique(units);
  return units;
}

// Enough edges to connect them all, and no more.
void connect(const Users& callers, const Users& takers, Reason reason, std::string_view name,
             std::vector<Edge>& joins) {
  if (callers.empty() || takers.empty()) return;
  for (const PointerUser* taker : takers) {
    if (taker != callers[0]) joins.push_back({callers[0]->unit, taker->unit, reason, name});
  }
  for (const PointerUser* caller : callers) {
    if (caller != callers[0] && caller != takers[0]) joins.push_back({caller->unit, takers[0]->unit, reason, name});
  }
}

void match_prototype(std::string_view prototype, const Parties& parties, PointerMatches& matches) {
  Users all_takers = parties.address_takers;
  append(all_takers, parties.vtable_makers);
  const bool taken_by_hand = std::ranges::any_of(all_takers, &PointerUser::by_hand);
  const Users unexplained = only(parties.callers, [&](const PointerUser& caller) {
    const bool has_own = std::ranges::binary_search(caller.facts->taken_prototypes, prototype) ||
                         std::ranges::binary_search(caller.facts->vtable_prototypes, prototype);
    return !has_own && !(caller.by_hand && taken_by_hand);
  });
  const auto join = [&](const Users& callers, const Users& takers) {
    connect(callers, takers, Reason::Pointer, prototype, matches.joins);
  };
  // Where both sides know their classes, the class rule judges virtual calls.
  const auto lacks_class_facts = [](const PointerUser& user) { return !user.facts->knows_classes; };
  join(unexplained, parties.address_takers);
  join(unexplained, only(parties.vtable_makers, lacks_class_facts));
  join(only(unexplained, lacks_class_facts), parties.vtable_makers);
  // Under rdc any pointer may cross.
  const auto means_rdc = [](const PointerUser& user) { return user.has_rdc_meaning || user.by_hand; };
  join(only(parties.callers, means_rdc), only(parties.address_takers, means_rdc));
  if (!parties.callers.empty() && !parties.address_takers.empty()) {
    matches.suspects.push_back({prototype, units_of(parties.callers), units_of(parties.address_takers)});
  }
}

}  // namespace

PointerMatches match_pointers(const std::vector<PointerUser>& users) {
  PartiesByName prototypes;
  PartiesByName classes;
  for (const PointerUser& user : users) {
    for (const std::string& name : user.facts->called_prototypes) prototypes[name].callers.push_back(&user);
    for (const std::string& name : user.facts->taken_prototypes) prototypes[name].address_takers.push_back(&user);
    for (const std::string& name : user.facts->vtable_prototypes) prototypes[name].vtable_makers.push_back(&user);
    for (const std::string& name : user.facts->called_classes) classes[name].callers.push_back(&user);
    for (const std::string& name : user.facts->made_classes) classes[name].address_takers.push_back(&user);
  }
  PointerMatches matches;
  for (const auto& [name, parties] : prototypes) match_prototype(name, parties, matches);
  for (const auto& [name, parties] : classes)
    connect(parties.callers, parties.address_takers, Reason::Class, name, matches.joins);
  return matches;
}

}  // namespace autordc::plan
