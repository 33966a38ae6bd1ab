#include "autordc/plan/plan.hpp"

#include <map>
#include <memory_resource>
#include <set>
#include <unordered_map>

#include "autordc/plan/disjoint_sets.hpp"
#include "autordc/plan/header_variables.hpp"
#include "autordc/plan/own_addresses.hpp"
#include "autordc/plan/pointer_joins.hpp"

namespace autordc::plan {
namespace {

Reason reason_for(SymbolKind kind) {
  if (kind == SymbolKind::Function) return Reason::Function;
  return kind == SymbolKind::Kernel ? Reason::Kernel : Reason::Variable;
}

// Marks what is in use, and joins and promotes units along the way. plan.hpp has the idea.
class Planner {
 public:
  explicit Planner(const std::vector<Unit>& units) : units_(units), sets_(units.size()), is_marked_(units.size()) {
    plan_.modes.assign(units.size(), Mode::Unlinked);
    plan_.promoted_for.resize(units.size());

    size_t symbol_count = 0;
    for (size_t unit = 0; unit < units.size(); ++unit) symbol_count += best_known(unit).symbols.size();
    definitions_.reserve(symbol_count);
    for (size_t unit = 0; unit < units.size(); ++unit) add_definitions(unit);
  }

  Plan run() {
    for (size_t unit = 0; unit < units_.size(); ++unit) {
      if (units_[unit].linked) link(unit);
    }

    // These two rules judge whole islands, so they wait until marking has ended. What they promote must be marked in
    // turn.
    do {
      mark_all();
    } while (promote_for_unmatched_variables() || join_by_pointer());

    collect_islands();
    drop_joined_suspects();
    anticipate_twins();
    sort_unique(plan_.wanted_twins);
    sort_unique(plan_.dropped_pointer_joins);
    return std::move(plan_);
  }

 private:
  // Until a whole-program unit has its twin, its own record says what the twin will probably define.
  [[nodiscard]] const Module& best_known(size_t unit) const {
    return units_[unit].code() != nullptr ? *units_[unit].code() : *units_[unit].own;
  }
  [[nodiscard]] const DeviceSymbol& symbol_at(Place place) const {
    return best_known(place.unit).symbols[place.symbol];
  }
  [[nodiscard]] bool is_whole_program(size_t unit) const { return units_[unit].build == Build::WholeProgram; }

  // Whether the link makes the code of the unit's kernels and variables.
  [[nodiscard]] bool is_owner(size_t unit) const { return plan_.modes[unit] >= Mode::Promoted; }

  void add_definitions(size_t unit) {
    const std::vector<DeviceSymbol>& symbols = best_known(unit).symbols;
    is_marked_[unit].resize(symbols.size());
    for (uint32_t index = 0; index < symbols.size(); ++index) {
      if (!symbols[index].is_provided()) continue;
      std::pmr::vector<Place>& places = definitions_[symbols[index].name];
      places.push_back({unit, index});
      if (places.size() == 2) defined_twice_.push_back(symbols[index].name);
    }
  }

  // Takes a unit into the link. An archive member may come late, when device code turns out to need it.
  void link(size_t unit) {
    if (plan_.modes[unit] != Mode::Unlinked) return;
    plan_.modes[unit] = is_whole_program(unit) ? Mode::WholeProgram : Mode::Relocatable;
    unstarted_.push_back(unit);
  }

  // Follows all that one unit's entries lead to before it starts on the next unit.
  void mark_all() {
    for (size_t started = 0; started < unstarted_.size() || !unvisited_.empty();) {
      if (unvisited_.empty()) {
        mark_entries(unstarted_[started++]);
      } else {
        const Place place = unvisited_.back();
        unvisited_.pop_back();
        visit(place);
      }
    }
    unstarted_.clear();
  }

  void mark_entries(size_t unit) {
    const Unit& facts = units_[unit];

    // The user's own device link has resolved its files already, and they can only be joined all together.
    if (facts.in_users_dlink) {
      const size_t first = first_of_dlink_.emplace(*facts.in_users_dlink, unit).first->second;
      return sets_.join(unit, first);
    }

    if (facts.build == Build::ByHand) {
      if (!first_by_hand_) first_by_hand_ = unit;
      sets_.join(unit, *first_by_hand_);
    }
    if (!is_whole_program(unit)) return mark_relocatable_entries(unit);

    // A whole-program file has nothing to mark, unless its own code gives a reason to promote it.
    if (facts.calls_runtime_stubs) promote(unit, "the device runtime");
    for (const DeviceSymbol& symbol : facts.own->symbols) {
      if (symbol.shared_state) share_state(unit, symbol.name);
      if (symbol.linkage == Linkage::Imported) import_variable(unit, symbol);
    }
    if (facts.wants_direct_calls) promote(unit, kForDirectCalls);
  }

  // The entries are what host code can name. Code that was compiled with -dc may tell us too little to find what is
  // dead in it, so there every symbol counts.
  void mark_relocatable_entries(size_t unit) {
    const std::vector<DeviceSymbol>& symbols = best_known(unit).symbols;
    for (uint32_t index = 0; index < symbols.size(); ++index) {
      if (symbols[index].registered || units_[unit].build == Build::ByHand) mark({unit, index});
      if (symbols[index].shared_state) share_state(unit, symbols[index].name);
    }
    mark_dead_imports(unit);
  }

  // Where nvlink keeps dead code, even the imports of that code must be resolved.
  void mark_dead_imports(size_t unit) {
    if (!units_[unit].keeps_dead_code) return;
    const std::vector<DeviceSymbol>& symbols = best_known(unit).symbols;
    for (uint32_t index = 0; index < symbols.size(); ++index) {
      if (symbols[index].linkage == Linkage::Imported) mark({unit, index});
    }
  }

  void mark(Place place) {
    if (units_[place.unit].in_users_dlink || is_marked_[place.unit][place.symbol]) return;
    is_marked_[place.unit][place.symbol] = true;
    unvisited_.push_back(place);
  }

  void visit(Place place) {
    const DeviceSymbol& symbol = symbol_at(place);
    if (symbol.linkage == Linkage::Imported) return import(place.unit, symbol);

    if (symbol.is_also_imported) borrow(place.unit, symbol, choose_providers(symbol.name, place.unit));
    if (symbol.kind == SymbolKind::Literal && symbol.linkage == Linkage::Private)
      find_shared_memory(place.unit, symbol);
    if (symbol.touches_pointers) share_function_addresses(place);

    // A lender's kernels keep their originals, and borrowers get copies. That is wrong for anything of which the
    // program can tell two copies apart.
    const bool has_identity = symbol.kind == SymbolKind::Variable || symbol.kind == SymbolKind::Kernel ||
                              symbol.touches_pointers || (symbol.is_named_constant && is_address_held(place));
    if (follows_kernel(symbol, units_[place.unit])) {
      followers_.push_back(place);
    } else if (has_identity) {
      promote(place.unit, symbol.name);
    }

    for (const uint32_t used : symbol.uses) mark({place.unit, used});
  }

  // A record lists an extern __shared__ variable as a private literal, so any such literal may be another file's. An
  // array of no size is not: it is the launch's dynamic shared memory, whatever another file defines.
  void find_shared_memory(size_t user, const DeviceSymbol& symbol) {
    if (symbol.bytes == 0 || !definitions_.contains(symbol.name) || has(plan_.guessed, user)) return;

    std::vector<Place> providers = choose_providers(symbol.name, user);
    std::erase_if(providers, [this](Place place) {
      return symbol_at(place).kind != SymbolKind::Literal || symbol_at(place).linkage != Linkage::Strong;
    });
    providers.resize(std::min<size_t>(providers.size(), 1));
    borrow(user, symbol, providers);
  }

  // Whether the own kernels of a file that is still whole-program could compare this address with a borrower's.
  bool is_address_held(Place place) {
    if (is_owner(place.unit) || units_[place.unit].code() == nullptr) return false;

    const auto [known, is_new] = own_addresses_.try_emplace(place.unit);
    if (is_new) known->second = addresses_in_own_code(best_known(place.unit));
    return known->second[place.symbol];
  }

  // Code that handles pointers may take the address of a function that it imports. If the provider's own kernels hold
  // that address too, the two must be equal, so the provider cannot stay a lender.
  void share_function_addresses(Place user) {
    for (const uint32_t used : symbol_at(user).uses) {
      const DeviceSymbol& function = symbol_at({user.unit, used});
      if (function.kind != SymbolKind::Function || function.linkage != Linkage::Imported) continue;

      for (const Place provider : providers_of(function.name)) {
        if (!is_whole_program(provider.unit) || !is_address_held(provider)) continue;
        link(provider.unit);
        promote(provider.unit, function.name);
      }
    }
  }

  // A variable that follows the kernel (see header_variables.hpp) promotes its lender only if some file of the island
  // that may run the lent code has no copy of its own to stand in. True if it promoted anything.
  bool promote_for_unmatched_variables() {
    std::erase_if(followers_, [this](Place place) { return is_owner(place.unit); });
    if (followers_.empty()) return false;

    // A promotion can join islands, so they are noted first. The next call sees the joined ones.
    std::vector<size_t> island_of(units_.size());
    std::map<size_t, std::vector<size_t>> borrowers;  // By island.
    for (size_t unit = 0; unit < units_.size(); ++unit) {
      island_of[unit] = sets_.root(unit);
      const Build build = units_[unit].build;
      if (!is_owner(unit) || build == Build::DeviceRuntime) continue;
      if (build == Build::ByHand || has_kernels(best_known(unit))) borrowers[island_of[unit]].push_back(unit);
    }

    bool has_promoted = false;
    std::map<std::pair<size_t, std::string_view>, bool> is_matched;  // By island and name.
    for (const Place place : followers_) {
      const DeviceSymbol& variable = symbol_at(place);
      const size_t island = island_of[place.unit];
      const auto has_stand_in = [&](size_t unit) { return find_stand_in(best_known(unit), variable).has_value(); };
      const auto [known, is_new] = is_matched.try_emplace({island, variable.name});
      if (is_new) known->second = std::ranges::all_of(borrowers[island], has_stand_in);
      if (known->second) continue;

      promote(place.unit, variable.name);
      has_promoted = true;
    }
    return has_promoted;
  }

  // Whether the unit's relocatable code is at hand. If not, it is asked for, or its lack is noted.
  bool ask_for_code(size_t unit, std::optional<size_t> user, std::string_view symbol) {
    if (units_[unit].code() != nullptr) return true;

    if (units_[unit].twin_failed) {
      plan_.obstacles.push_back({unit, user, symbol});
    } else {
      plan_.wanted_twins.push_back(unit);
    }
    return false;
  }

  void promote(size_t unit, std::string_view symbol) {
    if (is_owner(unit)) return;
    plan_.modes[unit] = Mode::Promoted;
    plan_.promoted_for[unit] = symbol;
    if (ask_for_code(unit, std::nullopt, symbol)) mark_relocatable_entries(unit);
  }

  // Chooses as a linker does. All strong definitions in the link are taken, so that a clash shows. Without one, a
  // single weak definition is taken, if possible one that needs no new twin. The last resort is the first definition in
  // an archive member that is not linked yet.
  std::vector<Place> choose_providers(std::string_view name, std::optional<size_t> other_than) {
    const auto defined = definitions_.find(name);
    if (defined == definitions_.end()) return {};

    std::vector<Place> places(defined->second.begin(), defined->second.end());
    std::erase_if(places, [other_than](Place place) { return place.unit == other_than; });
    if (places.empty()) return {};

    enum class Rank { Strong, WeakWithCode, WeakWithoutTwin, WeakWithFailedTwin, Unlinked };
    const auto rank = [this](Place place) {
      const Unit& unit = units_[place.unit];
      if (plan_.modes[place.unit] == Mode::Unlinked) return Rank::Unlinked;
      if (symbol_at(place).linkage == Linkage::Strong) return Rank::Strong;
      if (unit.code() != nullptr) return Rank::WeakWithCode;
      return unit.twin_failed ? Rank::WeakWithFailedTwin : Rank::WeakWithoutTwin;
    };

    const Place best = *std::ranges::min_element(places, {}, rank);
    if (rank(best) != Rank::Strong) return {best};
    std::erase_if(places, [&rank](Place place) { return rank(place) != Rank::Strong; });
    return places;
  }

  // Every importer of a name must get the same providers, so the first choice stands even if more units are linked
  // later.
  const std::vector<Place>& providers_of(std::string_view name) {
    const auto [chosen, is_new] = providers_.try_emplace(name);
    if (is_new) chosen->second = choose_providers(name, std::nullopt);
    return chosen->second;
  }

  void import(size_t user, const DeviceSymbol& symbol) {
    const std::vector<Place>& providers = providers_of(symbol.name);
    if (providers.empty() && symbol.kind == SymbolKind::Variable && is_whole_program(user)) {
      plan_.variables_defined_nowhere.push_back({user, symbol.name});
      promote(user, symbol.name);
    } else if (providers.empty()) {
      plan_.unresolved.push_back({user, symbol.name});
    }
    borrow(user, symbol, providers);
  }

  // Joins the user to each provider, and goes on marking there.
  void borrow(size_t user, const DeviceSymbol& symbol, const std::vector<Place>& providers) {
    for (const Place provider : providers) {
      if (!ask_for_code(provider.unit, user, symbol.name)) {
        awaited_.push_back(provider);
        continue;
      }
      link(provider.unit);
      plan_.modes[provider.unit] = std::max(plan_.modes[provider.unit], Mode::Lender);
      join({user, provider.unit, reason_for(symbol.kind), symbol.name});
      if (symbol_at(provider).kind == SymbolKind::Variable) promote(provider.unit, symbol.name);

      mark(provider);
      mark_dead_imports(provider.unit);
    }
  }

  // Only a twin shows what a lent function needs in turn, so a chain of calls would take a round of planning for each
  // file. The records say what each function probably leads to, and those twins are asked for in the same round.
  void anticipate_twins() {
    std::set<Place> seen;
    while (!awaited_.empty()) {
      const Place place = awaited_.back();
      awaited_.pop_back();
      if (units_[place.unit].code() != nullptr || units_[place.unit].twin_failed || !seen.insert(place).second)
        continue;

      plan_.wanted_twins.push_back(place.unit);
      for (const std::string& name : symbol_at(place).leads_to) append(awaited_, providers_of(name));
    }
  }

  // A whole-program file uses an extern variable, of which nvcc gave it a private copy. If another file defines the
  // variable, both are promoted. The import is followed at once, so that both twins are asked for in the same round.
  void import_variable(size_t user, const DeviceSymbol& symbol) {
    if (providers_of(symbol.name).empty()) return plan_.variables_defined_nowhere.push_back({user, symbol.name});
    promote(user, symbol.name);
    import(user, symbol);
  }

  // Under rdc an inline variable, or a static in an inline function, exists once. So all the files that have it are
  // joined.
  void share_state(size_t unit, std::string_view name) {
    const size_t first = first_with_state_.emplace(name, unit).first->second;
    if (first != unit) join_and_promote({unit, first, Reason::SharedState, name});
  }

  void join(const Edge& edge) {
    sets_.join(edge.user, edge.provider);
    plan_.edges.push_back(edge);
  }

  void join_and_promote(const Edge& edge) {
    join(edge);
    for (const size_t unit : {edge.user, edge.provider}) promote(unit, edge.symbol);
  }

  // True if it joined anything, after which more may match.
  bool join_by_pointer() {
    std::vector<PointerUser> users;
    for (size_t unit = 0; unit < units_.size(); ++unit) {
      const Unit& facts = units_[unit];
      const Module& module = is_owner(unit) ? best_known(unit) : *facts.own;
      const bool takes_part = facts.may_join_by_pointer && facts.build != Build::DeviceRuntime;
      if (takes_part && plan_.modes[unit] != Mode::Unlinked && !module.pointers.empty()) {
        users.push_back({unit, &module.pointers, facts.build == Build::ByHand, facts.has_rdc_meaning});
      }
    }

    PointerMatches matches = match_beyond_users_dlinks(users);
    plan_.suspects = std::move(matches.suspects);

    // The joins are only just enough to connect everyone. Leaving out those of a unit that has no twin could part the
    // others, so the matching is done again without it.
    if (drop_users_without_twins(matches.joins, users)) matches = match_beyond_users_dlinks(users);

    const size_t edges_before = plan_.edges.size();
    for (const Edge& edge : matches.joins) {
      if (is_together(edge.user, edge.provider)) continue;
      for (const size_t unit : {edge.user, edge.provider}) {
        if (!is_owner(unit) && !units_[unit].has_rdc_meaning) plan_.guessed.push_back(unit);
      }
      join_and_promote(edge);
    }
    return plan_.edges.size() > edges_before;
  }

  // The user chose what their own device link holds. So its files are not joined to others that the user made
  // relocatable, but only to files whose rdc is left to autordc.
  [[nodiscard]] PointerMatches match_beyond_users_dlinks(const std::vector<PointerUser>& users) const {
    const auto is_relocatable_by_user = [this](size_t unit) {
      return units_[unit].in_users_dlink || units_[unit].build == Build::ByHand;
    };

    PointerMatches matches = match_pointers(users);
    std::erase_if(matches.joins, [&](const Edge& edge) {
      const bool touches_dlink = units_[edge.user].in_users_dlink || units_[edge.provider].in_users_dlink;
      return touches_dlink && is_relocatable_by_user(edge.user) && is_relocatable_by_user(edge.provider);
    });
    return matches;
  }

  // Removes the users whose twins have failed, and notes in the plan those that `joins` would have joined. True if it
  // removed any.
  bool drop_users_without_twins(const std::vector<Edge>& joins, std::vector<PointerUser>& users) {
    for (const Edge& edge : joins) {
      for (const size_t unit : {edge.user, edge.provider}) {
        if (units_[unit].twin_failed && !is_together(edge.user, edge.provider))
          plan_.dropped_pointer_joins.push_back(unit);
      }
    }

    return std::erase_if(users, [this](const PointerUser& user) { return units_[user.unit].twin_failed; }) > 0;
  }

  // Whether the two units' kernels are loaded as one module.
  bool is_together(size_t one, size_t other) {
    return one == other || (is_owner(one) && is_owner(other) && sets_.root(one) == sets_.root(other));
  }

  void drop_joined_suspects() {
    std::erase_if(plan_.suspects, [this](const Suspect& suspect) {
      const auto is_with_first = [&](size_t unit) { return is_together(unit, suspect.callers[0]); };
      return std::ranges::all_of(suspect.callers, is_with_first) &&
             std::ranges::all_of(suspect.address_takers, is_with_first);
    });
  }

  // A set is an island if it has an owner. The files of the user's own device link do not count for that, as they need
  // nothing from us unless another file has joined them.
  void collect_islands() {
    std::unordered_map<size_t, size_t> island_of_root;
    for (size_t unit = 0; unit < units_.size(); ++unit) {
      if (!is_owner(unit) || units_[unit].in_users_dlink) continue;
      if (island_of_root.emplace(sets_.root(unit), plan_.islands.size()).second) plan_.islands.emplace_back();
    }
    for (size_t unit = 0; unit < units_.size(); ++unit) {
      const auto found = island_of_root.find(sets_.root(unit));
      if (found != island_of_root.end()) plan_.islands[found->second].members.push_back(unit);
    }

    for (const Edge& edge : plan_.edges) {
      if (edge.reason >= Reason::Pointer)
        plan_.islands[island_of_root.at(sets_.root(edge.user))].joined_by_pointer = true;
    }

    find_duplicates(island_of_root);
  }

  void find_duplicates(const std::unordered_map<size_t, size_t>& island_of_root) {
    sort_unique(defined_twice_);
    for (const std::string_view name : defined_twice_) {
      std::map<size_t, size_t> counts;  // By island.
      for (const Place place : definitions_.at(name)) {
        if (symbol_at(place).linkage != Linkage::Strong) continue;
        const auto island = island_of_root.find(sets_.root(place.unit));
        if (island != island_of_root.end() && ++counts[island->second] == 2)
          plan_.islands[island->second].duplicates.push_back(name);
      }
    }
  }

  const std::vector<Unit>& units_;
  Plan plan_;
  DisjointSets sets_;

  std::vector<std::vector<bool>> is_marked_;
  std::vector<Place> unvisited_;   // Marked, but their uses are not followed yet.
  std::vector<Place> awaited_;     // Definitions that are in use, in units whose twins are not made yet.
  std::vector<size_t> unstarted_;  // Linked units whose entries are not marked yet.
  std::vector<Place> followers_;   // Variables in use that follow the kernel.
  std::map<size_t, std::vector<bool>> own_addresses_;  // By unit.

  std::pmr::monotonic_buffer_resource arena_;  // Spares two allocations for each definition.
  std::pmr::unordered_map<std::string_view, std::pmr::vector<Place>> definitions_{&arena_};
  std::vector<std::string_view> defined_twice_;
  std::unordered_map<std::string_view, std::vector<Place>> providers_;

  std::unordered_map<std::string_view, size_t> first_with_state_;
  std::map<size_t, size_t> first_of_dlink_;
  std::optional<size_t> first_by_hand_;
};

}  // namespace

Plan make_plan(const std::vector<Unit>& units) { return Planner(units).run(); }

}  // namespace autordc::plan
