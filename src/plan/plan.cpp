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

// Marks what is in use, starting from the code that host code can reach, and joins units along the way.
class Planner {
 public:
  explicit Planner(const std::vector<Unit>& units) : units_(units), sets_(units.size()), live_(units.size()) {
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
    do {
      spread();
    } while (promote_for_unmatched_variables() || join_by_pointer());
    collect_islands();
    keep_true_suspects();
    anticipate_twins();
    sort_unique(plan_.wanted_twins);
    sort_unique(plan_.dropped_pointer_joins);
    return std::move(plan_);
  }

 private:
  [[nodiscard]] const Module& best_known(size_t unit) const {
    return units_[unit].code() != nullptr ? *units_[unit].code() : *units_[unit].own;
  }
  [[nodiscard]] const DeviceSymbol& symbol_at(Place place) const {
    return best_known(place.unit).symbols[place.symbol];
  }
  [[nodiscard]] bool is_whole_program(size_t unit) const { return units_[unit].build == Build::WholeProgram; }

  void add_definitions(size_t unit) {
    const std::vector<DeviceSymbol>& symbols = best_known(unit).symbols;
    live_[unit].resize(symbols.size());
    for (uint32_t index = 0; index < symbols.size(); ++index) {
      if (!symbols[index].is_provided()) continue;
      std::pmr::vector<Place>& places = definitions_[symbols[index].name];
      places.push_back({unit, index});
      if (places.size() == 2) defined_twice_.push_back(symbols[index].name);
    }
  }

  void link(size_t unit) {
    if (plan_.modes[unit] != Mode::Unlinked) return;
    plan_.modes[unit] = is_whole_program(unit) ? Mode::WholeProgram : Mode::Relocatable;
    unstarted_.push_back(unit);
  }

  void spread() {
    for (size_t started = 0; started < unstarted_.size() || !pending_.empty();) {
      if (pending_.empty()) {
        start(unstarted_[started++]);
      } else {
        const Place place = pending_.back();
        pending_.pop_back();
        visit(place);
      }
    }
    unstarted_.clear();
  }

  void start(size_t unit) {
    const Unit& facts = units_[unit];
    if (facts.in_users_dlink)
      return sets_.join(unit, first_of_dlink_.emplace(*facts.in_users_dlink, unit).first->second);
    if (facts.build == Build::ByHand) sets_.join(unit, *(first_by_hand_ = first_by_hand_.value_or(unit)));
    if (!is_whole_program(unit)) return use_whole_module(unit);
    if (facts.calls_runtime_stubs) promote(unit, "the device runtime");
    for (const DeviceSymbol& symbol : facts.own->symbols) {
      if (symbol.shared_state) share(unit, symbol.name);
      if (symbol.linkage == Linkage::Imported) import_variable(unit, symbol);
    }
    if (facts.wants_direct_calls) promote(unit, kForDirectCalls);
  }

  // Someone else's module tells us too little to find its dead code.
  void use_whole_module(size_t unit) {
    const std::vector<DeviceSymbol>& symbols = best_known(unit).symbols;
    for (uint32_t index = 0; index < symbols.size(); ++index) {
      if (symbols[index].registered || units_[unit].build == Build::ByHand) use({unit, index});
      if (symbols[index].shared_state) share(unit, symbols[index].name);
    }
    use_dead_imports(unit);
  }

  void use_dead_imports(size_t unit) {
    if (!units_[unit].keeps_dead_code) return;
    const std::vector<DeviceSymbol>& symbols = best_known(unit).symbols;
    for (uint32_t index = 0; index < symbols.size(); ++index) {
      if (symbols[index].linkage == Linkage::Imported) use({unit, index});
    }
  }

  void use(Place place) {
    if (units_[place.unit].in_users_dlink || live_[place.unit][place.symbol]) return;
    live_[place.unit][place.symbol] = true;
    pending_.push_back(place);
  }

  void visit(Place place) {
    const DeviceSymbol& symbol = symbol_at(place);
    if (symbol.linkage == Linkage::Imported) return import(place.unit, symbol);
    if (symbol.is_also_imported) borrow(place.unit, symbol, choose_providers(symbol.name, place.unit));
    if (symbol.kind == SymbolKind::Literal && symbol.linkage == Linkage::Private)
      find_shared_memory(place.unit, symbol);
    if (symbol.touches_pointers) share_function_addresses(place);

    const bool has_identity = symbol.kind == SymbolKind::Variable || symbol.kind == SymbolKind::Kernel ||
                              symbol.touches_pointers || (symbol.is_named_constant && is_address_held(place));
    if (follows_kernel(symbol, units_[place.unit])) {
      following_.push_back(place);
    } else if (has_identity) {
      promote(place.unit, symbol.name);
    }
    for (const uint32_t used : symbol.uses) use({place.unit, used});
  }

  // An extern __shared__ array of no size is the launch's dynamic shared memory, whatever another file defines.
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
    if (plan_.modes[place.unit] >= Mode::Promoted || units_[place.unit].code() == nullptr) return false;
    const auto [known, is_new] = own_addresses_.try_emplace(place.unit);
    if (is_new) known->second = addresses_in_own_code(best_known(place.unit));
    return known->second[place.symbol];
  }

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

  // A lender keeps a variable that follows the kernel to itself, if all that may run its code have their own.
  bool promote_for_unmatched_variables() {
    std::erase_if(following_, [this](Place place) { return plan_.modes[place.unit] >= Mode::Promoted; });
    if (following_.empty()) return false;
    std::map<size_t, std::vector<size_t>> borrowers;  // By island.
    for (size_t unit = 0; unit < units_.size(); ++unit) {
      const Build build = units_[unit].build;
      if (plan_.modes[unit] >= Mode::Promoted && build != Build::DeviceRuntime &&
          (build == Build::ByHand || has_kernels(best_known(unit))))
        borrowers[sets_.root(unit)].push_back(unit);
    }

    bool has_promoted = false;
    std::map<std::pair<size_t, std::string_view>, bool> is_matched;
    for (const Place place : following_) {
      const DeviceSymbol& variable = symbol_at(place);
      const auto has_own = [&](size_t unit) { return find_stand_in(best_known(unit), variable).has_value(); };
      const auto [known, is_new] = is_matched.try_emplace({sets_.root(place.unit), variable.name});
      if (is_new) known->second = std::ranges::all_of(borrowers[sets_.root(place.unit)], has_own);
      if (known->second) continue;
      promote(place.unit, variable.name);
      has_promoted = true;
    }
    return has_promoted;
  }

  // Whether the unit's relocatable code is at hand. If not, it is asked for, or its lack is noted.
  bool has_code(size_t unit, std::optional<size_t> user, std::string_view symbol) {
    if (units_[unit].code() != nullptr) return true;
    units_[unit].twin_failed ? plan_.obstacles.push_back({unit, user, symbol}) : plan_.wanted_twins.push_back(unit);
    return false;
  }

  void promote(size_t unit, std::string_view symbol) {
    if (plan_.modes[unit] >= Mode::Promoted) return;
    plan_.modes[unit] = Mode::Promoted;
    plan_.promoted_for[unit] = symbol;
    if (has_code(unit, std::nullopt, symbol)) use_whole_module(unit);
  }

  // As a linker chooses: all strong definitions in the link, so that a clash shows; else one weak one, for choice
  // one that needs no twin; else the first in an archive.
  std::vector<Place> choose_providers(std::string_view name, std::optional<size_t> other_than) {
    const auto defined = definitions_.find(name);
    if (defined == definitions_.end()) return {};
    std::vector<Place> places(defined->second.begin(), defined->second.end());
    std::erase_if(places, [other_than](Place place) { return place.unit == other_than; });
    if (places.empty()) return {};

    const auto rank = [this](Place place) {
      const Unit& unit = units_[place.unit];
      if (plan_.modes[place.unit] == Mode::Unlinked) return 4;
      if (symbol_at(place).linkage == Linkage::Strong) return 0;
      if (unit.code() != nullptr) return 1;
      return unit.twin_failed ? 3 : 2;
    };
    const Place best = *std::ranges::min_element(places, {}, rank);
    if (rank(best) > 0) return {best};
    std::erase_if(places, [&rank](Place place) { return rank(place) > 0; });
    return places;
  }

  // The first choice stands, though what is linked may change.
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

  void borrow(size_t user, const DeviceSymbol& symbol, const std::vector<Place>& providers) {
    for (const Place provider : providers) {
      if (!has_code(provider.unit, user, symbol.name)) {
        awaited_.push_back(provider);
        continue;
      }
      link(provider.unit);
      plan_.modes[provider.unit] = std::max(plan_.modes[provider.unit], Mode::Lender);
      join({user, provider.unit, reason_for(symbol.kind), symbol.name});
      if (symbol_at(provider).kind == SymbolKind::Variable) promote(provider.unit, symbol.name);
      use(provider);
      use_dead_imports(provider.unit);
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

  // The file's own code uses an extern variable. Its twin is asked for along with the provider's, to save a round.
  void import_variable(size_t user, const DeviceSymbol& symbol) {
    if (providers_of(symbol.name).empty()) return plan_.variables_defined_nowhere.push_back({user, symbol.name});
    promote(user, symbol.name);
    import(user, symbol);
  }

  void share(size_t unit, std::string_view name) {
    const size_t first = first_sharer_.emplace(name, unit).first->second;
    if (first != unit) join_whole({unit, first, Reason::SharedState, name});
  }

  void join(const Edge& edge) {
    sets_.join(edge.user, edge.provider);
    plan_.edges.push_back(edge);
  }

  void join_whole(const Edge& edge) {
    join(edge);
    for (const size_t unit : {edge.user, edge.provider}) promote(unit, edge.symbol);
  }

  // True if it joined anything, after which more may match.
  bool join_by_pointer() {
    std::vector<PointerUser> users;
    for (size_t unit = 0; unit < units_.size(); ++unit) {
      const Unit& facts = units_[unit];
      const Module& module = plan_.modes[unit] >= Mode::Promoted ? best_known(unit) : *facts.own;
      const bool takes_part = facts.may_join_by_pointer && facts.build != Build::DeviceRuntime;
      if (takes_part && plan_.modes[unit] != Mode::Unlinked && !module.pointers.empty()) {
        users.push_back({unit, &module.pointers, facts.build == Build::ByHand, facts.has_rdc_meaning});
      }
    }
    PointerMatches matches = match_beyond_own_links(users);
    plan_.suspects = std::move(matches.suspects);
    // The joins are as few as connect everyone, so those left when one is dropped would not connect the rest.
    if (drop_users_without_twins(matches.joins, users)) matches = match_beyond_own_links(users);
    const size_t edges_before = plan_.edges.size();
    for (const Edge& edge : matches.joins) {
      if (is_together(edge.user, edge.provider)) continue;
      for (const size_t unit : {edge.user, edge.provider}) {
        if (plan_.modes[unit] < Mode::Promoted && !units_[unit].has_rdc_meaning) plan_.guessed.push_back(unit);
      }
      join_whole(edge);
    }
    return plan_.edges.size() > edges_before;
  }

  // What the user's own device link holds is joined only to files whose rdc is left to autordc.
  [[nodiscard]] PointerMatches match_beyond_own_links(const std::vector<PointerUser>& users) const {
    const auto is_users_choice = [this](size_t unit) {
      return units_[unit].in_users_dlink || units_[unit].build == Build::ByHand;
    };
    PointerMatches matches = match_pointers(users);
    std::erase_if(matches.joins, [&](const Edge& edge) {
      return (units_[edge.user].in_users_dlink || units_[edge.provider].in_users_dlink) && is_users_choice(edge.user) &&
             is_users_choice(edge.provider);
    });
    return matches;
  }

  // Notes those that `joins` would have joined. True if there were any such users.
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
    return one == other ||
           (std::min(plan_.modes[one], plan_.modes[other]) >= Mode::Promoted && sets_.root(one) == sets_.root(other));
  }

  void keep_true_suspects() {
    std::erase_if(plan_.suspects, [this](const Suspect& suspect) {
      const auto is_with_first = [&](size_t unit) { return is_together(unit, suspect.callers[0]); };
      return std::ranges::all_of(suspect.callers, is_with_first) &&
             std::ranges::all_of(suspect.address_takers, is_with_first);
    });
  }

  // What the user's own device link covers needs no island, unless something else has joined it.
  void collect_islands() {
    std::unordered_map<size_t, size_t> island_of_root;
    for (size_t unit = 0; unit < units_.size(); ++unit) {
      if (plan_.modes[unit] < Mode::Promoted || units_[unit].in_users_dlink) continue;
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
      std::map<size_t, size_t> counts;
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
  std::vector<std::vector<bool>> live_;
  std::vector<Place> pending_;
  std::vector<Place> awaited_;  // Definitions that are in use, in units whose twins are not made yet.
  std::vector<size_t> unstarted_;
  std::vector<Place> following_;  // Variables in use that follow the kernel.
  std::map<size_t, std::vector<bool>> own_addresses_;
  std::pmr::monotonic_buffer_resource arena_;  // Spares two allocations for each definition.
  std::pmr::unordered_map<std::string_view, std::pmr::vector<Place>> definitions_{&arena_};
  std::vector<std::string_view> defined_twice_;
  std::unordered_map<std::string_view, std::vector<Place>> providers_;
  std::unordered_map<std::string_view, size_t> first_sharer_;
  std::map<size_t, size_t> first_of_dlink_;
  std::optional<size_t> first_by_hand_;
};

}  // namespace

Plan make_plan(const std::vector<Unit>& units) { return Planner(units).run(); }

}  // namespace autordc::plan
