#include "autordc/plan/pieces.hpp"

#include <functional>

#include "autordc/plan/header_variables.hpp"
#include "autordc/plan/modules.hpp"
#include "autordc/plan/ptxas_options.hpp"

namespace autordc::plan {
namespace {

using Owners = std::vector<size_t>;
using Why = NoLto::Reason;

template <class Item>
std::vector<Item> united(std::vector<Item> items, const std::vector<Item>& more) {
  append(items, more);
  sort_unique(items);
  return items;
}

class IslandCutter {
 public:
  IslandCutter(const Plan& plan, size_t island, std::vector<UnitCode>& units, const CodeGraph& graph,
               uint64_t most_lto_bytes)
      : plan_(plan), island_(island), units_(units), graph_(graph), most_lto_bytes_(most_lto_bytes) {
    std::ranges::copy_if(plan.islands[island].members, std::back_inserter(owners_),
                         [&graph](size_t unit) { return graph.is_owner(unit); });
    for (const size_t unit : plan.islands[island].members) learn_about(unit);
  }

  std::vector<DeviceModule> run() {
    refuse_clashes();
    std::vector<Owners> groups = group_owners();
    std::vector<DeviceModule> modules = gather_modules(plan_, island_, graph_, draft_pieces(groups));
    if (merge_variable_owners(modules, groups)) modules = gather_modules(plan_, island_, graph_, draft_pieces(groups));
    for (DeviceModule& module : modules) find_stranded_variable(module);
    return modules;
  }

 private:
  struct Traits {
    PtxasOptions ptxas;
    bool has_kernels = false;
    std::set<std::string_view> contested{};  // Its strong definitions of names that other files define too.
    std::set<std::string_view> contested_in_ir{};
  };

  void learn_about(size_t unit) {
    Traits& traits = traits_.try_emplace(unit, Traits{PtxasOptions(units_[unit].options)}).first->second;
    traits.has_kernels = has_kernels(*units_[unit].facts.code());
    for (const DeviceSymbol& symbol : units_[unit].facts.code()->symbols) {
      has_followers_ |= follows_kernel(symbol, units_[unit].facts);
      if (symbol.linkage != Linkage::Strong || symbol.is_also_imported ||
          !std::ranges::binary_search(plan_.islands[island_].duplicates, symbol.name))
        continue;
      traits.contested.insert(symbol.name);
      if (!symbol.is_weak_in_ir) traits.contested_in_ir.insert(symbol.name);
    }
  }

  void find_stranded_variable(DeviceModule& module) const {
    for (const Piece& piece : module.pieces) {
      if (!has_followers_ || piece.owners.empty()) continue;
      const bool copies = piece.contents.method == Method::Optimised;
      const Reach reach =
          graph_.reach(piece.owners, [&](size_t unit) { return copies && may_copy(unit, piece.files[0]); });
      for (const size_t owner : piece.owners) {
        for (const Place place : united(reach.state, reach.called_state)) {
          if (traits_.at(owner).has_kernels && graph_.stand_in(owner, place) && is_lent(place, owner))
            module.stranded = {owner, place.unit, graph_.at(place).name};
        }
      }
    }
  }

  // A piece of several owners also holds the variables that only their own kernels read.
  [[nodiscard]] bool is_lent(Place variable, size_t owner) const {
    return has(graph_.reach({owner}, [](size_t) { return false; }).called_state, variable);
  }

  [[nodiscard]] bool is_optimised(size_t unit) const { return units_[unit].method == Method::Optimised; }
  [[nodiscard]] bool is_given(size_t unit) const { return units_[unit].method == Method::Given; }

  void lower(const Owners& group, Method method, NoLto why) {
    for (const size_t unit : group) {
      if (units_[unit].method < method) std::tie(units_[unit].method, units_[unit].no_lto) = std::pair(method, why);
    }
  }

  [[nodiscard]] Reach reach_of_one(size_t owner) const {
    return graph_.reach({owner}, [this](size_t unit) { return !is_given(unit); });
  }

  // Where one file's code reaches two definitions of a name, either could be meant. nvlink gets both, and refuses.
  void refuse_clashes() {
    if (plan_.islands[island_].duplicates.empty()) return;
    for (const size_t owner : owners_) {
      const Reach reach = reach_of_one(owner);
      std::map<std::string_view, Owners> definers;
      for (const Place place : united(united(reach.copied, reach.called), united(reach.state, reach.called_state))) {
        const std::string_view name = graph_.at(place).name;
        if (traits_.at(place.unit).contested.contains(name)) definers[name].push_back(place.unit);
      }

      for (const auto& [name, units] : definers) {
        if (units.size() > 1) lower(united(units, {owner}), Method::Given, {Why::DefinedTwice});
      }
    }
  }

  [[nodiscard]] bool touches_pointers(const std::vector<Place>& places) const {
    return std::ranges::any_of(places, [this](Place place) { return graph_.at(place).touches_pointers; });
  }

  // The owners that are optimised together. Those that use pointers come last.
  std::vector<Owners> group_owners() {
    std::vector<Owners> groups;
    Owners pointer_users;
    for (const size_t owner : owners_) {
      if (!is_optimised(owner)) continue;
      if (touches_pointers(reach_of_one(owner).copied)) {
        pointer_users.push_back(owner);
      } else {
        groups.push_back({owner});
      }
    }
    std::ranges::stable_sort(pointer_users, std::greater(),
                             [this](size_t unit) { return traits_.at(unit).has_kernels; });
    if (!pointer_users.empty()) groups.push_back(pointer_users);
    return groups;
  }

  // Someone else's IR has no PTX of ours to fall back on, so it must be able to join the LTO.
  [[nodiscard]] bool may_copy(size_t unit, size_t lead) const {
    if (!is_given(unit)) return may_be_assembled_with(traits_.at(unit).ptxas, traits_.at(lead).ptxas);
    const auto is_served = [&](const Target& target) {
      return std::ranges::any_of(units_[unit].lent_architectures, [&target](const std::string& source) {
        return can_be_assembled_for(source, target.virtual_architecture);
      });
    };
    return std::ranges::all_of(units_[lead].targets, is_served) && traits_.at(unit).contested.empty() &&
           units_[unit].options.floating_point == units_[lead].options.floating_point;
  }

  // The kernels of one piece are assembled with one set of options.
  [[nodiscard]] NoLto options_conflict(const Owners& group) const {
    const PtxasOptions& lead = traits_.at(group[0]).ptxas;
    for (const size_t unit : group) {
      const Traits& own = traits_.at(unit);
      const bool is_same = own.ptxas.shaping == lead.shaping && own.ptxas.register_cap == lead.register_cap;
      if (own.has_kernels ? !is_same : !may_copy(unit, group[0])) return {Why::PtxasOptions, group[0], unit};
    }
    return {};
  }

  // A kernel that ran both a function's copy and its original would see two of its __shared__ variables, and two
  // addresses.
  [[nodiscard]] NoLto called_back(const std::vector<Place>& copied, const std::vector<Place>& called) const {
    std::set<std::string_view> weak_literals;
    const auto is_weak_literal = [this](Place place) {
      const DeviceSymbol& symbol = graph_.at(place);
      return symbol.kind == SymbolKind::Literal && symbol.linkage == Linkage::Weak;
    };
    for (const Place place : copied) {
      if (is_weak_literal(place)) weak_literals.insert(graph_.at(place).name);
    }
    for (const Place place : called) {
      const bool is_both = is_weak_literal(place) ? weak_literals.contains(graph_.at(place).name)
                                                  : std::ranges::binary_search(copied, place);
      if (is_both && !graph_.is_state(place) && !graph_.at(place).is_named_constant)
        return {Why::CalledBack, place.unit};
    }
    return {};
  }

  // In one piece's PTX, a shared variable is known by its name.
  [[nodiscard]] NoLto same_name(const std::vector<Place>& state) const {
    std::map<std::string_view, Place> first;
    for (const Place place : state) {
      const DeviceSymbol& symbol = graph_.at(place);
      const bool is_one_file = symbol.linkage == Linkage::Strong || symbol.linkage == Linkage::Private;
      if (!is_one_file || symbol.is_also_imported) continue;
      if (const auto [known, is_new] = first.emplace(symbol.name, place); !is_new)
        return {Why::SameName, known->second.unit, place.unit};
    }
    return {};
  }

  // LTO gives all its code one set of floating-point rules, and refuses two definitions of a name.
  void choose_files_for_lto(Piece& piece) const {
    const size_t lead = piece.files[0];
    std::map<std::string_view, size_t> definers;
    for (const size_t unit : piece.files) {
      NoLto why;
      if (units_[unit].options.floating_point != units_[lead].options.floating_point)
        why = {Why::FloatingPoint, lead, unit};
      if (!units_[unit].options.allows_lto()) why = {Why::CompiledWithout, unit};
      if (units_[unit].has_own_names) why = {Why::OwnNames, unit};
      for (const std::string_view name : traits_.at(unit).contested_in_ir) {
        if (definers.contains(name)) why = {Why::SameName, definers.at(name), unit};
      }

      if (why) {
        piece.without_lto.push_back(unit);
        piece.no_lto = why;
      } else {
        for (const std::string_view name : traits_.at(unit).contested_in_ir) definers[name] = unit;
      }
    }
  }

  void measure(Draft& draft) const {
    std::map<std::string_view, uint32_t> alignments;
    for (const Place place : draft.code) {
      const DeviceSymbol& symbol = graph_.at(place);
      if (symbol.kind <= SymbolKind::Kernel) draft.piece.code_bytes += symbol.bytes;
      if (symbol.dynamic_alignment > 0)
        alignments[symbol.name] = std::max(alignments[symbol.name], symbol.dynamic_alignment);
    }
    for (const auto& [name, alignment] : alignments)
      draft.piece.contents.dynamic_arrays.push_back({std::string(name), alignment});
  }

  // Of several weak definitions the first prevails, and a lender's may use variables that nobody sets.
  [[nodiscard]] std::vector<size_t> files_in(const Owners& group, const std::vector<Place>& code) const {
    std::vector<size_t> others;
    for (const Place place : code) {
      if ((others.empty() || others.back() != place.unit) && !has(group, place.unit)) others.push_back(place.unit);
    }
    std::ranges::stable_sort(others, std::greater(), [this](size_t unit) { return graph_.is_owner(unit); });
    std::vector<size_t> files = group;
    append(files, others);
    return files;
  }

  // Nothing if the group cannot be optimised, which lowers its method.
  std::optional<Draft> draft_optimised(const Owners& group) {
    const Reach reach = graph_.reach(group, [&](size_t unit) { return may_copy(unit, group[0]); });
    Draft draft{{group, files_in(group, reach.copied), {}, {}, {}}, reach.copied, reach.state, reach.called};
    measure(draft);

    NoLto why = options_conflict(group);
    if (!why) why = called_back(reach.copied, reach.called);
    if (!why) why = same_name(reach.state);
    if (!why && draft.piece.code_bytes > most_lto_bytes_) why = {Why::TooLarge, group[0], 0, draft.piece.code_bytes};
    if (!why && touches_pointers(reach.copied)) {
      const std::vector<Place> elsewhere = reach_of_the_rest().called;
      if (touches_pointers(elsewhere)) why = called_back(reach.copied, elsewhere);
    }
    if (why) {
      lower(group, Method::Separate, why);
      return std::nullopt;
    }

    choose_files_for_lto(draft.piece);
    draft.piece.contents.followers = reach.followers;
    draft.piece.contents.calls_out = std::ranges::any_of(
        reach.called, [this](Place place) { return units_[place.unit].facts.build != Build::DeviceRuntime; });
    return draft;
  }

  [[nodiscard]] Reach reach_of_the_rest() const {
    Owners rest = owners_;
    std::erase_if(rest, [this](size_t unit) { return is_optimised(unit); });
    return graph_.reach(rest, [](size_t) { return false; });
  }

  void add_needs(Draft& draft, const std::vector<Place>& places) const {
    for (const Place place : places) {
      if (graph_.is_state(place)) draft.state.push_back(place);
      if (!graph_.stays_with_owner(place) && place.unit != draft.piece.files[0]) draft.calls.push_back(place);
    }
  }

  // One piece for each owner that is not optimised, and for each file whose functions are called and not copied.
  [[nodiscard]] std::vector<Draft> draft_called(const std::vector<Place>& called) const {
    std::map<size_t, std::vector<Place>> code;
    for (const Place place : called) code[place.unit].push_back(place);
    for (const size_t unit : owners_) {
      if (!is_optimised(unit)) code[unit];
    }

    std::vector<Draft> drafts;
    for (const auto& [unit, places] : code) {
      Draft& draft = drafts.emplace_back(Draft{{{}, {unit}, {}, {}, units_[unit].no_lto}, places});
      draft.piece.contents.method = std::max(units_[unit].method, Method::Separate);
      if (is_optimised(unit)) draft.piece.no_lto = {Why::OnlyLends, unit};
      if (!is_optimised(unit) && graph_.is_owner(unit)) {
        draft.piece.owners = {unit};
        add_needs(draft, graph_.entries(unit));
      }

      add_needs(draft, graph_.imported_by(unit));
      for (const Place place : places) {
        const DeviceSymbol& symbol = graph_.at(place);
        if (graph_.is_state(place)) draft.state.push_back(place);
        if (symbol.is_provided() && !graph_.stays_with_owner(place)) draft.piece.contents.lent.push_back(symbol.name);
        add_needs(draft, graph_.named_by(place));
      }
      sort_unique(draft.state);
    }
    return drafts;
  }

  std::vector<Draft> draft_pieces(const std::vector<Owners>& groups) {
    std::vector<Draft> drafts;
    std::vector<Place> called;
    for (const Owners& group : groups) {
      std::optional<Draft> draft = is_optimised(group[0]) ? draft_optimised(group) : std::nullopt;
      if (!draft) continue;
      append(called, draft->calls);
      drafts.push_back(std::move(*draft));
    }
    std::ranges::move(draft_called(united(called, reach_of_the_rest().called)), std::back_inserter(drafts));
    return drafts;
  }

  // Whether the other pieces of the module hold only variables, and could be optimised with this one.
  [[nodiscard]] bool can_take_the_rest(const DeviceModule& module, const Piece& taker) const {
    const size_t lead = taker.files[0];
    return std::ranges::all_of(module.pieces, [&](const Piece& piece) {
      const auto fits = [&](size_t unit) {
        return !traits_.at(unit).has_kernels && traits_.at(unit).contested.empty() && may_copy(unit, lead) &&
               units_[unit].options.floating_point == units_[lead].options.floating_point;
      };
      return piece.contents.method == Method::Optimised &&
             (&piece == &taker || std::ranges::all_of(piece.owners, fits));
    });
  }

  // A module in which one piece has kernels needs no nvlink once that piece holds the variables too.
  bool merge_variable_owners(const std::vector<DeviceModule>& modules, std::vector<Owners>& groups) const {
    std::vector<Owners> merged;
    bool has_merged = false;
    for (const DeviceModule& module : modules) {
      const auto taker = std::ranges::max_element(
          module.pieces, {}, [this](const Piece& piece) { return traits_.at(piece.files[0]).has_kernels; });
      const bool merges = module.pieces.size() > 1 && can_take_the_rest(module, *taker);
      if (merges) merged.push_back(taker->owners);
      for (const Piece& piece : module.pieces) {
        if (merges && &piece != &*taker) append(merged.back(), piece.owners);
        if (!merges && piece.contents.method == Method::Optimised) merged.push_back(piece.owners);
      }
      has_merged |= merges;
    }
    groups = std::move(merged);
    return has_merged;
  }

  const Plan& plan_;
  size_t island_;
  std::vector<UnitCode>& units_;
  const CodeGraph& graph_;
  uint64_t most_lto_bytes_;
  Owners owners_;
  bool has_followers_ = false;
  std::map<size_t, Traits> traits_;
};

}  // namespace

std::vector<DeviceModule> cut_into_pieces(const Plan& plan, std::vector<UnitCode> units, uint64_t most_lto_bytes) {
  const CodeGraph graph(plan, units);
  std::vector<DeviceModule> modules;
  for (size_t island = 0; island < plan.islands.size(); ++island) {
    const auto has_code = [&units](size_t unit) { return units[unit].facts.code() != nullptr; };
    if (std::ranges::all_of(plan.islands[island].members, has_code))
      std::ranges::move(IslandCutter(plan, island, units, graph, most_lto_bytes).run(), std::back_inserter(modules));
  }
  return modules;
}

}  // namespace autordc::plan
