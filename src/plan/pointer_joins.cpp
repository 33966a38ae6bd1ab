#include "autordc/plan/pointer_joins.hpp"

#include <map>

namespace autordc::plan {
namespace {

using Users = std::vector<const PointerUser*>;

// The files that have to do with one prototype, or with one class.
struct Parties {
  Users callers;
  Users address_takers;  // Outside vtables. Of a class, those that make its objects.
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

// A source is a file that a caller's pointer may come from. Joining every pair would take too many edges, so the first
// caller is joined to each source, and the other callers to the first source.
void connect(const Users& callers, const Users& sources, Reason reason, std::string_view name,
             std::vector<Edge>& joins) {
  if (callers.empty() || sources.empty()) return;

  for (const PointerUser* source : sources) {
    if (source != callers[0]) joins.push_back({callers[0]->unit, source->unit, reason, name});
  }
  for (const PointerUser* caller : callers) {
    if (caller != callers[0] && caller != sources[0]) joins.push_back({caller->unit, sources[0]->unit, reason, name});
  }
}

// The callers that have no function of their own for the pointer to mean. Files that were compiled with -dc share a
// module anyway, so there a function of any of them will do.
Users callers_without_target(std::string_view prototype, const Parties& parties) {
  const bool is_taken_by_hand = std::ranges::any_of(parties.address_takers, &PointerUser::by_hand) ||
                                std::ranges::any_of(parties.vtable_makers, &PointerUser::by_hand);
  return only(parties.callers, [&](const PointerUser& caller) {
    const bool has_own = std::ranges::binary_search(caller.facts->taken_prototypes, prototype) ||
                         std::ranges::binary_search(caller.facts->vtable_prototypes, prototype);
    return !has_own && !(caller.by_hand && is_taken_by_hand);
  });
}

void match_prototype(std::string_view prototype, const Parties& parties, PointerMatches& matches) {
  const auto join = [&](const Users& callers, const Users& sources) {
    connect(callers, sources, Reason::Pointer, prototype, matches.joins);
  };

  const Users without_target = callers_without_target(prototype, parties);
  join(without_target, parties.address_takers);

  // A vtable is matched by prototype only if one side does not know its classes. Otherwise the classes decide.
  const auto lacks_class_facts = [](const PointerUser& user) { return !user.facts->knows_classes; };
  join(without_target, only(parties.vtable_makers, lacks_class_facts));
  join(only(without_target, lacks_class_facts), parties.vtable_makers);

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
