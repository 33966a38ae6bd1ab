#include "autordc/plan/plan.hpp"

#include "autordc/plan/copies.hpp"
#include "autordc/plan/header_variables.hpp"
#include "autordc/plan/islands.hpp"
#include "autordc/plan/library_pointers.hpp"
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
  Planner(const Units& units, const Overrides& overrides)
      : units_(units), overrides_(overrides), definitions_(units, plan_.modes), sets_(units.size()) {
    plan_.modes.assign(units.size(), Mode::Unlinked);
    plan_.promoted_for.resize(units.size());
    for (const Unit& unit : units) is_marked_.emplace_back(unit.best_known().symbols.size());
  }

  Plan run() {
    for (size_t unit = 0; unit < units_.size(); ++unit) {
      if (units_[unit].is_linked) link(unit);
    }
    // These rules judge all files together, so they wait until marking has ended. What they promote must be marked in
    // turn.
    do {
      mark_all();
    } while (promote_for_unmatched_variables() || join_copies() || join_by_pointer() || join_for_numbers() ||
             mark_pointer_targets());

    for (size_t unit = 0; unit < units_.size(); ++unit) {
      if (is_numbered(unit)) plan_.numbered.push_back(unit);
    }

    plan_.islands = collect_islands(units_, plan_, definitions_, sets_);
    plan_.conflicts = definitions_.overridden_defaults();
    append(plan_.conflicts, find_namesakes(plan_.islands, definitions_));
    drop_joined_suspects();
    anticipate_twins();
    sort_unique(plan_.wanted_twins);
    return std::move(plan_);
  }

 private:
  [[nodiscard]] const std::vector<DeviceSymbol>& symbols_of(size_t unit) const {
    return units_[unit].best_known().symbols;
  }
  [[nodiscard]] const DeviceSymbol& symbol_at(Place place) const { return definitions_.at(place); }
  [[nodiscard]] bool is_whole_program(size_t unit) const { return units_[unit].build == Build::WholeProgram; }

  [[nodiscard]] bool is_in_library(size_t unit) const { return units_[unit].origin.has_value(); }

  // Whether the link makes the code of the unit's kernels and variables.
  [[nodiscard]] bool is_owner(size_t unit) const { return plan_.modes[unit] >= Mode::Promoted; }

  // Whether its kernels still mean what plain nvcc makes of them.
  [[nodiscard]] bool is_plain(size_t unit) const {
    return units_[unit].is_plain() && (!is_owner(unit) || plan_.guessed.contains(unit));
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
        start(unstarted_[started++]);
      } else {
        const Place place = unvisited_.back();
        unvisited_.pop_back();
        visit(place);
      }
    }
    unstarted_.clear();
  }

  void start(size_t index) {
    const Unit& unit = units_[index];
    note_own_copies(index);
    if (overrides_.numbers_functions && unit.build != Build::DeviceRuntime &&
        has_function_pointers(unit.own().pointers))
      number(index);
    // The user's own device link has resolved its files already, and they can only be joined all together.
    if (unit.users_dlink) return sets_.join(index, first_of_dlink_.try_emplace(*unit.users_dlink, index).first->second);

    if (unit.build == Build::ByHand) {
      if (!first_by_hand_) first_by_hand_ = index;
      sets_.join(index, *first_by_hand_);
    }
    if (!is_whole_program(index)) return mark_entries(index);

    // A whole-program file has nothing to mark, unless its own code gives a reason to promote it.
    if (unit.record->calls_runtime_stubs) promote(index, "the device runtime");
    if (!unit.kept_variables.empty()) promote_on_guess(index, unit.kept_variables[0]);
    for (const DeviceSymbol& symbol : unit.own().symbols) {
      if (symbol.linkage == Linkage::Imported) import_variable(index, symbol);
    }
    if (unit.record->wants_direct_calls && unit.twin() != nullptr && !unit.is_merged)
      wants_direct_calls_.push_back(index);
  }

  void mark_entries(size_t unit) {
    const std::vector<DeviceSymbol>& symbols = symbols_of(unit);
    for (uint32_t index = 0; index < symbols.size(); ++index) {
      if (units_[unit].is_entry(symbols[index])) mark({unit, index});
    }
    mark_dead_imports(unit);
  }

  // Where nvlink keeps dead code, even the imports of that code must be resolved.
  void mark_dead_imports(size_t unit) {
    if (!overrides_.keeps_dead_code.contains(unit)) return;
    const std::vector<DeviceSymbol>& symbols = symbols_of(unit);
    for (uint32_t index = 0; index < symbols.size(); ++index) {
      if (symbols[index].linkage == Linkage::Imported) mark({unit, index});
    }
  }

  void mark(Place place) {
    if (units_[place.unit].users_dlink || is_marked_[place.unit][place.symbol]) return;
    is_marked_[place.unit][place.symbol] = true;
    unvisited_.push_back(place);
  }

  void visit(Place place) {
    const DeviceSymbol& symbol = symbol_at(place);
    if (symbol.linkage == Linkage::Imported) return import(place.unit, symbol);
    if (symbol.is_also_imported) borrow(place.unit, symbol, definitions_.choose(symbol.name, place.unit));
    if (symbol.kind == SymbolKind::Literal && symbol.linkage == Linkage::Private)
      find_shared_memory(place.unit, symbol);
    if (symbol.touches_pointers && is_in_library(place.unit)) note_borrowed_pointers(place);
    if (symbol.touches_pointers) share_function_addresses(place);

    const bool is_follower = follows_kernel(symbol, units_[place.unit]);
    has_followers_ |= is_follower;
    if (!is_follower && has_identity(place)) promote(place.unit, symbol.name);
    if (units_[place.unit].is_library_variable(place.symbol)) return;
    for (const uint32_t used : symbol.uses) {
      mark({place.unit, used});
      if (!follows_kernel(symbol_at({place.unit, used}), units_[place.unit])) note_used_copy({place.unit, used});
    }
  }

  // A lender's kernels keep their originals, and borrowers get copies. That is wrong for anything of which the program
  // can tell two copies apart.
  bool has_identity(Place place) {
    const DeviceSymbol& symbol = symbol_at(place);
    return symbol.kind == SymbolKind::Variable || symbol.kind == SymbolKind::Kernel || symbol.touches_pointers ||
           symbol.declares_state || (symbol.is_named_constant && is_address_held(place));
  }

  // A record lists an extern __shared__ variable as a private literal, so any such literal may be another file's. An
  // array of no size is not: it is the launch's dynamic shared memory, whatever another file defines.
  void find_shared_memory(size_t user, const DeviceSymbol& symbol) {
    if (symbol.bytes == 0 || plan_.guessed.contains(user)) return;
    std::vector<Place> providers = definitions_.choose(symbol.name, user);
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
    if (is_new) known->second = addresses_in_own_code(units_[place.unit].best_known());
    return known->second[place.symbol];
  }

  // Code that handles pointers may take the address of a function that it imports. If the provider's own kernels hold
  // that address too, the two must be equal, so the provider cannot stay a lender.
  void share_function_addresses(Place user) {
    for (const uint32_t used : symbol_at(user).uses) {
      const DeviceSymbol& function = symbol_at({user.unit, used});
      if (function.kind != SymbolKind::Function || function.linkage != Linkage::Imported) continue;
      for (const Place provider : definitions_.providers_of(function.name)) {
        if (!is_whole_program(provider.unit) || !is_address_held(provider)) continue;
        link(provider.unit);
        promote(provider.unit, function.name);
        if (is_in_library(provider.unit) && !is_in_library(user.unit)) share_address(user.unit, provider);
      }
    }
  }

  // Whether the unit's relocatable code is at hand. If not, it is asked for, or its lack is noted.
  bool ask_for_code(size_t unit, std::optional<size_t> user, std::string_view symbol) {
    if (units_[unit].code() != nullptr) return true;
    if (units_[unit].twin_error) {
      plan_.obstacles.push_back({unit, user, symbol});
    } else {
      plan_.wanted_twins.push_back(unit);
    }
    return false;
  }

  void promote(size_t unit, std::string_view symbol) {
    if (is_owner(unit) || is_in_library(unit)) return;
    plan_.modes[unit] = Mode::Promoted;
    plan_.promoted_for[unit] = symbol;
    if (ask_for_code(unit, std::nullopt, symbol)) mark_entries(unit);
  }

  void import(size_t user, const DeviceSymbol& symbol) {
    const std::vector<Place>& providers = definitions_.providers_of(symbol.name);
    if (providers.empty() && symbol.kind == SymbolKind::Variable && is_whole_program(user) && !is_in_library(user)) {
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
      // What the importer does to the copy that it gets, it does to all.
      if (symbol_at(provider).linkage == Linkage::Weak) note_copy(user, symbol, true);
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
      const Unit& unit = units_[place.unit];
      if (unit.code() != nullptr || unit.twin_error || !seen.insert(place).second) continue;
      plan_.wanted_twins.push_back(place.unit);
      for (const std::string& name : symbol_at(place).leads_to) append(awaited_, definitions_.providers_of(name));
    }
  }

  // A whole-program file uses an extern variable, of which nvcc gave it a private copy. If another file defines the
  // variable, both are promoted. The import is followed at once, so that both twins are asked for in the same round.
  void import_variable(size_t user, const DeviceSymbol& symbol) {
    if (definitions_.providers_of(symbol.name).empty()) {
      plan_.variables_defined_nowhere.push_back({user, symbol.name});
      return note_copy(user, symbol, false);
    }
    promote(user, symbol.name);
    import(user, symbol);
  }

  void join(const Edge& edge) {
    sets_.join(edge.user, edge.provider);
    plan_.edges.push_back(edge);
  }

  void promote_on_guess(size_t unit, std::string_view symbol) {
    if (is_plain(unit) && !is_in_library(unit)) plan_.guessed.insert(unit);
    promote(unit, symbol);
  }

  // For what both units' own kernels or host code use.
  void join_as_owners(const Edge& edge) {
    join(edge);
    for (const size_t unit : {edge.user, edge.provider}) {
      if (edge.basis == Basis::Proof) {
        plan_.guessed.erase(unit);
        promote(unit, edge.symbol);
      } else {
        promote_on_guess(unit, edge.symbol);
      }
    }
  }

  // Whether the two units' kernels are loaded as one module.
  bool is_together(size_t one, size_t other) {
    const auto is_joinable = [this](size_t unit) { return is_owner(unit) || is_in_library(unit); };
    return one == other || (is_joinable(one) && is_joinable(other) && sets_.root(one) == sets_.root(other));
  }

  // The user chose what their own device link holds. So its files are not joined to others that the user made
  // relocatable, but only to files whose rdc is left to autordc.
  [[nodiscard]] bool is_parted_by_user(size_t one, size_t other) const {
    const bool touches_dlink = units_[one].users_dlink || units_[other].users_dlink;
    return touches_dlink && units_[one].is_relocatable_by_user() && units_[other].is_relocatable_by_user();
  }

  void note_copy(size_t unit, const DeviceSymbol& symbol, bool needs_rdc) {
    if (symbol.is_copy(units_[unit].forbids_rdc_macro()) && !units_[unit].is_finished &&
        noted_copies_.insert(&symbol).second)
      copies_[{symbol.name, symbol.header}].push_back({unit, &symbol, needs_rdc});
  }

  // A whole program has only code that is in use. Of relocatable code, marking tells which is.
  void note_own_copies(size_t index) {
    const Unit& unit = units_[index];
    for (const DeviceSymbol& symbol : unit.own().symbols) {
      const bool may_be_hosts = symbol.registered && symbol.host_use != HostUse::None;
      const bool is_in_use = is_whole_program(index) || unit.is_relocatable_by_user() || may_be_hosts ||
                             overrides_.copies_made_one.contains(symbol.name);
      if (is_in_use && symbol.linkage != Linkage::Imported) note_copy(index, symbol, !unit.is_plain());
    }
  }

  void note_used_copy(Place place) {
    const DeviceSymbol& symbol = symbol_at(place);
    if (symbol.linkage != Linkage::Imported && !plan_.guessed.contains(place.unit)) note_copy(place.unit, symbol, true);
  }

  // The copies of two libraries can never be one. That is a fault only if one is borrowed, or has no purpose alone.
  // To pass a constant by reference is no sign of that.
  void leave_libraries_apart(std::vector<Copy>& copies) const {
    const bool is_constant =
        std::ranges::any_of(copies, [](const Copy& copy) { return copy.symbol->is_named_constant; });
    std::set<std::string_view> libraries;
    for (const Copy& copy : copies) {
      const Unit& unit = units_[copy.unit];
      const CopyUse use = copy.symbol->copy_use;
      const bool is_one_sided =
          (use == CopyUse::Sets && !is_constant) || (use == CopyUse::Reads && copy.symbol->is_blank);
      if (unit.origin ? is_borrowed(copy) : is_one_sided) return;
      if (unit.origin) libraries.insert(unit.origin->library);
    }
    if (libraries.size() > 1) std::erase_if(copies, [this](const Copy& copy) { return is_in_library(copy.unit); });
  }

  [[nodiscard]] bool is_borrowed(const Copy& copy) const {
    const std::vector<DeviceSymbol>& symbols = symbols_of(copy.unit);
    const auto in_twin = std::ranges::find(symbols, copy.symbol->name, &DeviceSymbol::name);
    return in_twin != symbols.end() && is_marked_[copy.unit][static_cast<size_t>(in_twin - symbols.begin())];
  }

  // True if it joined anything. A name's copies are forgotten then, all but one for any later ones to join.
  bool join_copies() {
    const size_t edges_before = plan_.edges.size();
    for (auto& [thing, copies] : copies_) {
      for (Copy& copy : copies) copy.needs_rdc |= !is_plain(copy.unit);
      leave_libraries_apart(copies);
      const bool is_decided = made_one_.contains(thing) || overrides_.copies_made_one.contains(thing.first);
      if (copies.size() < 2 || (!is_decided && !must_be_one(copies))) continue;

      const auto is_librarys_own = [this](const Copy& copy) { return is_in_library(copy.unit) && !is_borrowed(copy); };
      if (std::ranges::all_of(copies, is_librarys_own)) continue;

      const auto is_users = [this](const Copy& copy) { return units_[copy.unit].is_relocatable_by_user(); };
      const Copy first = *std::ranges::min_element(copies, {}, is_users);
      if (is_users(first)) continue;
      for (const Copy& copy : copies) {
        if (copy.unit != first.unit) join_as_owners({copy.unit, first.unit, Reason::Copy, thing.first});
      }
      made_one_.insert(thing);
      copies = {first};
    }
    return plan_.edges.size() > edges_before;
  }

  // A variable that follows the kernel (see header_variables.hpp) is its lender's own for a kernel whose file has no
  // copy to stand in. It is then a copy like any other. True if that is news.
  bool promote_for_unmatched_variables() {
    const size_t unmatched_before = unmatched_.size();
    for (size_t unit = 0; has_followers_ && unit < units_.size(); ++unit) {
      if (!is_owner(unit) || units_[unit].code() == nullptr || units_[unit].users_dlink) continue;
      for (const Place place : followers_without_stand_in(units_, definitions_, unit)) {
        if (!unmatched_.insert(place).second) continue;
        promote(place.unit, symbol_at(place).name);
        note_used_copy(place);
      }
    }
    return unmatched_.size() > unmatched_before;
  }

  // A twin also has the functions that nothing calls, and nvcc's code is right without those.
  [[nodiscard]] std::vector<PointerUser> pointer_users() const {
    std::vector<PointerUser> users;
    for (size_t index = 0; index < units_.size(); ++index) {
      const Unit& unit = units_[index];
      const bool has_all_code = (is_owner(index) && !is_plain(index)) || lends_pointers_.contains(index);
      const Summary& summary = has_all_code ? unit.best_known() : unit.own();
      if (plan_.modes[index] == Mode::Unlinked || unit.is_finished || unit.build == Build::DeviceRuntime) continue;
      if (summary.pointers.empty()) continue;
      users.push_back({.unit = index,
                       .facts = &summary.pointers,
                       .by_hand = unit.build == Build::ByHand,
                       .has_rdc_meaning = unit.has_rdc_meaning(),
                       .is_plain = unit.is_plain() && !unit.origin,
                       .is_left_apart = overrides_.left_apart.contains(index)});
    }
    return users;
  }

  // True if it joined or promoted anything, after which more may match. Proof may make copies one, and so it goes
  // before any guess.
  bool join_by_pointer() {
    PointerMatches matches = match_pointers(pointer_users());
    plan_.suspects = std::move(matches.suspects);
    std::optional<Basis> joined;
    for (const Edge& edge : matches.joins) {
      if (joined && edge.basis != joined) break;
      if (is_together(edge.user, edge.provider) || is_parted_by_user(edge.user, edge.provider)) continue;
      join_as_owners(edge);
      joined = edge.basis;
    }
    if (joined || wants_direct_calls_.empty()) return joined.has_value();

    for (const size_t unit : std::exchange(wants_direct_calls_, {})) promote_on_guess(unit, kForDirectCalls);
    return true;
  }

  bool is_numbered(size_t unit) { return first_numbered_ && sets_.root(unit) == sets_.root(*first_numbered_); }

  // True if that is news.
  bool number(size_t unit) {
    if (!numbered_.insert(unit).second) return false;
    if (!first_numbered_) first_numbered_ = unit;
    join_as_owners({unit, *first_numbered_, Reason::Pointer, kForNumbers});
    return true;
  }

  // A copy of a library's code takes its own addresses, but its variable holds those of the library.
  void note_borrowed_pointers(Place place) {
    lends_pointers_.insert(place.unit);
    const Unit& unit = units_[place.unit];
    if (unit.origin->numbers_functions || unit.is_library_variable(place.symbol)) share_address(place.unit, place);
  }

  void share_address(size_t user, Place in_library) {
    const Origin& origin = *units_[in_library.unit].origin;
    const DeviceSymbol& symbol = symbol_at(in_library);
    if (origin.numbers_functions) {
      number(user);
    } else {
      raw_addresses_.push_back({user, origin.library, reason_for(symbol.kind), symbol.name});
    }
  }

  bool join_for_numbers() {
    Crossings found = find_crossings(units_, plan_, pointer_users());
    plan_.crossings = std::move(found.numbered);
    plan_.raw_crossings = std::move(found.raw);
    append(plan_.raw_crossings, raw_addresses_);

    bool has_joined = false;
    for (const Crossing& crossing : plan_.crossings) has_joined |= number(crossing.unit);
    return has_joined;
  }

  // A number may come from anywhere, so a call needs a copy of each function that a library offers with its prototype.
  bool mark_pointer_targets() {
    if (!first_numbered_) return false;
    std::set<std::string_view> called;
    for (const PointerUser& user : pointer_users()) {
      if (is_numbered(user.unit))
        called.insert(user.facts->called_prototypes.begin(), user.facts->called_prototypes.end());
    }

    const size_t targets_before = plan_.pointer_targets.size();
    for (size_t unit = 0; unit < units_.size(); ++unit) {
      for (const auto& [symbol, prototype] : units_[unit].pointer_targets) {
        if (!called.contains(prototype) || !marked_targets_.insert({unit, symbol}).second) continue;
        link(unit);
        plan_.modes[unit] = std::max(plan_.modes[unit], Mode::Lender);
        sets_.join(unit, *first_numbered_);
        plan_.pointer_targets.push_back({unit, symbol});
        mark({unit, symbol});
      }
    }
    return plan_.pointer_targets.size() > targets_before;
  }

  void drop_joined_suspects() {
    std::erase_if(plan_.suspects, [this](const Suspect& suspect) {
      const auto is_with_first = [&](size_t unit) { return is_together(unit, suspect.callers[0]); };
      return std::ranges::all_of(suspect.callers, is_with_first) &&
             std::ranges::all_of(suspect.address_takers, is_with_first);
    });
  }

  const Units& units_;
  const Overrides& overrides_;
  Plan plan_;
  Definitions definitions_;
  DisjointSets sets_;

  std::vector<std::vector<bool>> is_marked_;
  std::vector<Place> unvisited_;   // Marked, but their uses are not followed yet.
  std::vector<Place> awaited_;     // Definitions that are in use, in units whose twins are not made yet.
  std::vector<size_t> unstarted_;  // Linked units whose entries are not marked yet.
  std::vector<size_t> wants_direct_calls_;
  std::map<size_t, std::vector<bool>> own_addresses_;  // By unit.
  std::map<size_t, size_t> first_of_dlink_;
  std::optional<size_t> first_by_hand_;

  using NameAndHeader = std::pair<std::string_view, std::string_view>;
  std::map<NameAndHeader, std::vector<Copy>> copies_;
  std::set<const DeviceSymbol*> noted_copies_;
  std::set<NameAndHeader> made_one_;
  bool has_followers_ = false;
  std::set<Place> unmatched_;

  std::set<size_t> lends_pointers_;  // Libraries' files of which code that handles pointers is borrowed.
  std::vector<Crossing> raw_addresses_;
  std::set<size_t> numbered_;
  std::optional<size_t> first_numbered_;
  std::set<Place> marked_targets_;
};

}  // namespace

Plan make_plan(const Units& units, const Overrides& overrides) { return Planner(units, overrides).run(); }

}  // namespace autordc::plan
