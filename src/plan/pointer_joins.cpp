#include "autordc/plan/pointer_joins.hpp"

namespace autordc::plan {
namespace {

using Users = std::vector<const PointerUser*>;
using RootClass = std::optional<std::string_view>;

// The files that have to do with one prototype.
struct Parties {
  Users callers;
  Users takers;  // They let out such a function's address, outside vtables.
  Users vtable_makers;
  std::map<std::string_view, Users> takers_by_type;
};

template <class Wanted>
Users only(Users users, const Wanted& wanted) {
  std::erase_if(users, [&wanted](const PointerUser* user) { return !std::invoke(wanted, *user); });
  return users;
}

Users united(Users users, const Users& more) {
  append(users, more);
  return users;
}

std::vector<size_t> units_of(const Users& users) {
  std::vector<size_t> units;
  for (const PointerUser* user : users) units.push_back(user->unit);
  sort_unique(units);
  return units;
}

bool lists(const Strings& sorted, std::string_view name) { return std::ranges::binary_search(sorted, name); }
bool lacks_types(const PointerUser& user) { return !user.facts->knows_types; }
bool lacks_classes(const PointerUser& user) { return !user.facts->knows_classes; }
bool may_call_virtually(const PointerUser& user) { return lacks_classes(user) || !user.facts->called_classes.empty(); }

std::map<std::string_view, Parties> parties_by_prototype(const std::vector<PointerUser>& users) {
  std::map<std::string_view, Parties> parties;
  for (const PointerUser& user : users) {
    const PointerFacts& facts = *user.facts;
    for (const std::string& prototype : facts.knows_types ? facts.open_prototypes : facts.called_prototypes)
      parties[prototype].callers.push_back(&user);
    for (const std::string& prototype : facts.vtable_prototypes) parties[prototype].vtable_makers.push_back(&user);
    for (const std::string& prototype : facts.taken_prototypes) {
      if (!facts.knows_types) parties[prototype].takers.push_back(&user);
    }
    for (const PointerTarget& target : facts.targets) {
      if (!target.is_let_out) continue;
      parties[target.prototype].takers.push_back(&user);
      parties[target.prototype].takers_by_type[target.type].push_back(&user);
    }
  }
  return parties;
}

// Matches the calls of one prototype.
class Matcher {
 public:
  Matcher(std::string_view prototype, const Parties& parties, std::vector<Edge>& joins)
      : prototype_(prototype), parties_(parties), joins_(joins) {
    // Files that were compiled with -dc share a module anyway, so there a function of any of them will do.
    is_taken_by_hand_ = std::ranges::any_of(united(parties.takers, parties.vtable_makers), &PointerUser::by_hand);
  }

  // `unknown` are the files whose machine code does not tell its prototypes.
  void run(const Parties& unknown) {
    const Users& callers = parties_.callers;
    const Users without_target = only(callers, [this](const PointerUser& caller) { return !has_target(caller); });
    connect(without_target, parties_.takers, Basis::Proof);
    connect(without_target, only(parties_.vtable_makers, lacks_classes), Basis::Proof);
    connect(only(without_target, lacks_classes), parties_.vtable_makers, Basis::Proof);
    connect(only(callers, &PointerUser::means_rdc), only(parties_.takers, &PointerUser::means_rdc), Basis::RdcMeaning);

    for (const auto& [type, takers] : parties_.takers_by_type) match_type(type, takers);
    std::map<std::string_view, Users> makers_by_class;
    for (const PointerUser* maker : parties_.vtable_makers) {
      for (const std::string& root : maker->facts->made_classes) makers_by_class[root].push_back(maker);
    }
    for (const auto& [root, makers] : makers_by_class) match_class(root, makers);

    connect(callers, united(only(parties_.takers, lacks_types), unknown.takers), Basis::Guess);
    connect(united(only(callers, lacks_types), unknown.callers), parties_.takers, Basis::Guess);
    connect(only(callers, may_call_virtually), only(parties_.vtable_makers, lacks_classes), Basis::Guess);
    connect(united(only(callers, lacks_classes), unknown.callers), parties_.vtable_makers, Basis::Guess);
  }

 private:
  [[nodiscard]] bool has_target(const PointerUser& caller) const {
    return lists(caller.facts->taken_prototypes, prototype_) || lists(caller.facts->vtable_prototypes, prototype_) ||
           (caller.by_hand && is_taken_by_hand_);
  }

  void match_type(std::string_view type, const Users& takers) {
    if (type.empty()) return connect(parties_.callers, takers, Basis::Guess);

    const auto has_such_pointer = [type](const PointerUser& user) { return lists(user.facts->pointer_types, type); };
    const auto has_none_of_its_own = [type](const PointerUser& caller) {
      return std::ranges::count(caller.facts->targets, type, &PointerTarget::type) == 0;
    };
    connect_by_type(only(parties_.callers, has_such_pointer), takers, has_none_of_its_own, std::nullopt);
  }

  // A record without types lists every class that its file knows, called or not.
  void match_class(std::string_view root, const Users& makers) {
    const auto calls_on_it = [root](const PointerUser& user) { return lists(user.facts->called_classes, root); };
    const auto has_none_of_its_own = [&](const PointerUser& caller) {
      return !has_target(caller) || (caller.facts->knows_types && !lists(caller.facts->made_classes, root));
    };
    connect_by_type(only(parties_.callers, calls_on_it), makers, has_none_of_its_own, root);
  }

  template <class Test>
  void connect_by_type(const Users& callers, const Users& takers, const Test& has_none_of_its_own, RootClass root) {
    connect(only(callers, has_none_of_its_own), takers, Basis::Proof, root);
    connect(only(callers, &PointerUser::needs_rdc), takers, Basis::RdcMeaning, root);
    connect(callers, only(takers, &PointerUser::needs_rdc), Basis::RdcMeaning, root);
    connect(callers, takers, Basis::Guess, root);
  }

  // A taker is a file that a caller's pointer may come from. Joining every pair would take too many edges, so the
  // first caller is joined to each taker, and the other callers to the first taker.
  void connect(Users callers, Users takers, Basis basis, RootClass root = std::nullopt) {
    const auto stays_out = [basis](const PointerUser* user) { return basis == Basis::Guess && user->is_left_apart; };
    std::erase_if(callers, stays_out);
    std::erase_if(takers, stays_out);
    if (callers.empty() || takers.empty()) return;

    const Reason reason = root ? Reason::Class : Reason::Pointer;
    const std::string_view symbol = root.value_or(prototype_);
    for (const PointerUser* taker : takers) {
      if (taker != callers[0]) joins_.push_back({callers[0]->unit, taker->unit, reason, symbol, basis});
    }
    for (const PointerUser* caller : callers) {
      if (caller != callers[0] && caller != takers[0])
        joins_.push_back({caller->unit, takers[0]->unit, reason, symbol, basis});
    }
  }

  std::string_view prototype_;
  const Parties& parties_;
  std::vector<Edge>& joins_;
  bool is_taken_by_hand_ = false;
};

// Whether the two units' kernels are loaded as one module.
bool is_together(Marker& marker, size_t one, size_t other) {
  const auto is_joinable = [&marker](size_t unit) { return marker.plan.is_owner(unit) || marker.is_in_library(unit); };
  return one == other || (is_joinable(one) && is_joinable(other) && marker.sets.are_joined(one, other));
}

// The user chose what their own device link holds. So its files are not joined to others that the user made
// relocatable, but only to files whose rdc is left to autordc.
bool is_parted_by_user(const Unit& one, const Unit& other) {
  const bool touches_dlink = one.users_dlink || other.users_dlink;
  return touches_dlink && one.is_relocatable_by_user() && other.is_relocatable_by_user();
}

}  // namespace

// A twin also has the functions that nothing calls, and nvcc's code is right without those.
std::vector<PointerUser> pointer_users(const Marker& marker) {
  std::vector<PointerUser> users;
  for (size_t index = 0; index < marker.units.size(); ++index) {
    const Unit& unit = marker.units[index];
    if (marker.plan.modes[index] == Mode::Unlinked || unit.is_finished || unit.build == Build::DeviceRuntime) continue;

    const bool is_rdc_owner = marker.plan.is_owner(index) && !marker.is_plain(index);
    const Summary& summary = is_rdc_owner || marker.lends_pointers.contains(index) ? unit.best_known() : unit.own();
    if (summary.pointers.empty()) continue;
    users.push_back({.unit = index,
                     .facts = &summary.pointers,
                     .by_hand = unit.build == Build::ByHand,
                     .means_rdc = unit.build == Build::ByHand || unit.has_rdc_meaning(),
                     .needs_rdc = !unit.is_plain() || unit.origin,
                     .is_left_apart = marker.overrides.left_apart.contains(index)});
  }
  return users;
}

PointerMatches match_pointers(const std::vector<PointerUser>& users) {
  std::map<std::string_view, Parties> all = parties_by_prototype(users);
  const Parties unknown = all[kAnyPrototype];
  all.erase(kAnyPrototype);

  PointerMatches matches;
  for (const auto& [prototype, parties] : all) {
    Matcher(prototype, parties, matches.joins).run(unknown);
    // Virtual calls of unrelated classes often have the same sizes, so they are suspect only where a guess gave way.
    const bool gave_way =
        std::ranges::any_of(united(parties.callers, parties.vtable_makers), &PointerUser::is_left_apart);
    const Users takers = gave_way ? united(parties.takers, parties.vtable_makers) : parties.takers;
    if (!parties.callers.empty() && !takers.empty())
      matches.suspects.push_back({prototype, units_of(parties.callers), units_of(takers)});
  }
  std::ranges::stable_sort(matches.joins, {}, &Edge::basis);
  return matches;
}

// Proof may make copies one, and so it goes before any guess. Direct calls come last.
bool join_by_pointer(Marker& marker) {
  PointerMatches matches = match_pointers(pointer_users(marker));
  std::erase_if(matches.suspects, [&marker](const Suspect& suspect) {
    const auto is_with_first = [&](size_t unit) { return is_together(marker, unit, suspect.callers[0]); };
    return std::ranges::all_of(suspect.callers, is_with_first) &&
           std::ranges::all_of(suspect.address_takers, is_with_first);
  });
  marker.plan.suspects = std::move(matches.suspects);

  std::optional<Basis> joined;
  for (const Edge& edge : matches.joins) {
    if (joined && edge.basis != joined) break;
    if (is_together(marker, edge.user, edge.provider)) continue;
    if (is_parted_by_user(marker.units[edge.user], marker.units[edge.provider])) continue;
    marker.join_as_owners(edge);
    joined = edge.basis;
  }
  if (joined || marker.wants_direct_calls.empty()) return joined.has_value();

  for (const size_t unit : std::exchange(marker.wants_direct_calls, {})) marker.promote_on_guess(unit, kForDirectCalls);
  return true;
}

}  // namespace autordc::plan
