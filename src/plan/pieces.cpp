#include "autordc/plan/pieces.hpp"

#include <functional>

#include "autordc/plan/header_variables.hpp"
#include "autordc/plan/inlined_size.hpp"
#include "autordc/plan/kernel_groups.hpp"
#include "autordc/plan/lto_rules.hpp"
#include "autordc/plan/modules.hpp"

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

// Cuts one island. Each owner that may be optimised is drafted as a piece of its own, except that those which use
// pointers are drafted together. A draft that LtoRules refuses is given up, and its owners step
// down to a plainer method. Then each of those owners gets a piece, as does each file whose code is called and not
// copied, and the drafts are gathered into modules.
class IslandCutter {
 public:
  IslandCutter(const Plan& plan, size_t island, const CodeGraph& graph, LtoRules rules)
      : plan_(plan), island_(island), graph_(graph), rules_(std::move(rules)) {
    std::ranges::copy_if(plan.islands[island].members, std::back_inserter(owners_),
                         [&graph](size_t unit) { return graph.is_owner(unit); });

    for (const size_t unit : plan.islands[island].members) {
      const Unit& facts = graph.unit(unit);
      for (const DeviceSymbol& symbol : facts.code()->symbols) has_followers_ |= follows_kernel(symbol, facts);
    }
  }

  std::vector<DeviceModule> run() {
    refuse_clashes();

    std::vector<Owners> groups = group_owners();
    if (plan_.islands[island_].numbers_functions) keep_numbers_together(groups);
    std::vector<DeviceModule> modules = gather_modules(plan_, island_, graph_, draft_pieces(groups));
    if (merge_variable_owners(modules, groups)) modules = gather_modules(plan_, island_, graph_, draft_pieces(groups));

    for (DeviceModule& module : modules) {
      find_stranded_variable(module);
      form_row(module);
    }
    return modules;
  }

 private:
  // A lender's variable can follow the kernel only in code that is copied for one file's kernels. If a kernel still
  // reaches the lender's own, though its file has a stand-in, it would read a copy that nothing has set.
  void find_stranded_variable(DeviceModule& module) const {
    for (const Piece& piece : module.pieces) {
      if (!has_followers_ || piece.owners.empty()) continue;

      const bool copies = piece.contents.method == Method::Optimised;
      const Reach reach =
          graph_.reach(piece.owners, [&](size_t unit) { return copies && rules_.may_copy(unit, piece.files[0]); });

      for (const size_t owner : piece.owners) {
        for (const Place place : united(reach.state, reach.called_state)) {
          if (rules_.traits(owner).has_kernels && graph_.stand_in(owner, place) && is_reached_from(place, owner))
            module.conflict = {Conflict::Kind::StrandedVariable, owner, place.unit, graph_.at(place).name};
        }
      }
    }
  }

  // A piece that is optimised must hold all the functions that its numbers may mean. If some cannot go into it, all
  // code that handles pointers goes without LTO.
  void keep_numbers_together(const std::vector<Owners>& groups) {
    const std::vector<Draft> drafts = draft_pieces(groups);
    const auto apart = std::ranges::find_if(drafts, [](const Draft& draft) { return is_in_row(draft.piece); });
    for (const Draft& draft : apart == drafts.end() ? std::span<const Draft>() : drafts) {
      if (draft.piece.contents.method == Method::Optimised && touches_pointers(draft.code))
        rules_.lower_method(draft.piece.owners, Method::Separate, {Why::Numbers, apart->piece.files[0]});
    }
  }

  static bool is_in_row(const Piece& piece) {
    return piece.contents.method != Method::Optimised && piece.contents.numbers_functions;
  }

  static void form_row(DeviceModule& module) {
    const auto length = static_cast<size_t>(std::ranges::count_if(module.pieces, is_in_row));
    size_t place = 0;
    for (Piece& piece : module.pieces) {
      if (!is_in_row(piece)) continue;
      piece.contents.place_in_row = place++;
      piece.contents.row_length = length;
    }
  }

  // For a piece that is not optimised. Machine code does not tell which of its functions handle pointers.
  void note_numbers(Draft& draft) const {
    const Unit& unit = graph_.unit(draft.piece.files[0]);
    if (!plan_.islands[island_].numbers_functions || unit.build == Build::DeviceRuntime) return;

    Contents& contents = draft.piece.contents;
    for (const Place target : plan_.pointer_targets) {
      if (std::ranges::binary_search(draft.code, target)) contents.pointer_targets.push_back(graph_.at(target).name);
    }
    if (touches_pointers(draft.code)) add_needs(draft, plan_.pointer_targets);
    contents.numbers_functions =
        touches_pointers(draft.code) || !contents.pointer_targets.empty() || unit.code()->pointers.has_any_prototype();
  }

  // A piece of several owners also holds variables that only another owner's kernels read, and those do no harm.
  [[nodiscard]] bool is_reached_from(Place variable, size_t owner) const {
    return has(graph_.reach({owner}, [](size_t) { return false; }).called_state, variable);
  }

  [[nodiscard]] bool is_optimised(size_t unit) const { return rules_.traits(unit).method == Method::Optimised; }
  [[nodiscard]] bool is_given(size_t unit) const { return rules_.traits(unit).method == Method::Given; }

  [[nodiscard]] Reach reach_of_one(size_t owner) const {
    return graph_.reach({owner}, [this](size_t unit) { return !is_given(unit); });
  }

  // Where one file's code reaches two strong definitions of a name, either could be meant. Those files are left
  // unchanged, so that nvlink gets both definitions and reports the clash.
  void refuse_clashes() {
    if (plan_.islands[island_].duplicates.empty()) return;
    for (const size_t owner : owners_) {
      const Reach reach = reach_of_one(owner);
      const std::vector<Place> code = united(reach.copied, reach.called);
      const std::vector<Place> state = united(reach.state, reach.called_state);

      std::map<std::string_view, Owners> definers;
      for (const Place place : united(code, state)) {
        const std::string_view name = graph_.at(place).name;
        if (rules_.traits(place.unit).contested.contains(name)) definers[name].push_back(place.unit);
      }

      for (const auto& [name, units] : definers) {
        if (units.size() > 1) rules_.lower_method(united(units, {owner}), Method::Given, {Why::DefinedTwice});
      }
    }
  }

  [[nodiscard]] bool touches_pointers(const std::vector<Place>& places) const {
    return std::ranges::any_of(places, [this](Place place) { return graph_.at(place).touches_pointers; });
  }

  // Each group becomes one optimised piece. An owner is a group by itself, but all that use pointers form one, which
  // comes last.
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

    // The first file's options hold for the piece, so it should be one with kernels.
    std::ranges::stable_sort(pointer_users, std::greater(),
                             [this](size_t unit) { return rules_.traits(unit).has_kernels; });
    if (!pointer_users.empty()) groups.push_back(pointer_users);
    return groups;
  }

  // Adds up the size of the code, and finds the alignment that each array in dynamic shared memory needs.
  void measure(Draft& draft) const {
    std::map<std::string_view, uint32_t> alignments;
    for (const Place place : draft.code) {
      const DeviceSymbol& symbol = graph_.at(place);
      if (symbol.is_code()) draft.piece.code_bytes += symbol.bytes;
      if (symbol.dynamic_alignment > 0)
        alignments[symbol.name] = std::max(alignments[symbol.name], symbol.dynamic_alignment);
    }

    for (const auto& [name, alignment] : alignments)
      draft.piece.contents.dynamic_arrays.push_back({std::string(name), alignment});
  }

  // The group comes first, then other owners, and lenders last. The order matters because the first of several weak
  // definitions prevails, and a lender's may use variables that nobody sets.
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
    const Reach reach = graph_.reach(group, [&](size_t unit) { return rules_.may_copy(unit, group[0]); });
    Piece piece{
        .owners = group, .files = files_in(group, reach.copied), .without_lto = {}, .contents = {}, .no_lto = {}};
    Draft draft{.piece = std::move(piece), .code = reach.copied, .state = reach.state, .calls = reach.called};
    measure(draft);

    NoLto why = rules_.options_conflict(group);
    if (!why) why = rules_.called_back(reach.copied, reach.called);
    if (!why) why = rules_.same_name(reach.state);
    if (!why && touches_pointers(reach.copied)) {
      // Through a pointer, the piece may also run code of the owners that are not optimised.
      const std::vector<Place> elsewhere = reach_without_lto().called;
      if (touches_pointers(elsewhere)) why = rules_.called_back(reach.copied, elsewhere);
    }

    if (why) {
      rules_.lower_method(group, Method::Separate, why);
      return std::nullopt;
    }

    rules_.choose_files_for_lto(draft.piece);
    draft.piece.contents.followers = reach.followers;
    draft.piece.contents.numbers_functions = plan_.islands[island_].numbers_functions;
    for (const Place target : reach.pointer_targets)
      draft.piece.contents.pointer_targets.push_back(graph_.at(target).name);
    draft.piece.groups = group_kernels(graph_, group, reach);
    return draft;
  }

  // All that the owners which are not optimised lead to. They copy nothing.
  [[nodiscard]] Reach reach_without_lto() const {
    Owners rest = owners_;
    std::erase_if(rest, [this](size_t unit) { return is_optimised(unit); });
    return graph_.reach(rest, [](size_t) { return false; });
  }

  // Notes what a piece without LTO needs from its module in order to name these places.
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
      if (!is_optimised(unit)) code.try_emplace(unit);
    }

    std::vector<Draft> drafts;
    for (const auto& [unit, places] : code) {
      Piece piece{
          .owners = {}, .files = {unit}, .without_lto = {}, .contents = {}, .no_lto = rules_.traits(unit).no_lto};
      Draft& draft = drafts.emplace_back(Draft{.piece = std::move(piece), .code = places});
      draft.piece.contents.method = std::max(rules_.traits(unit).method, Method::Separate);
      if (is_optimised(unit)) draft.piece.no_lto = {Why::OnlyLends, unit};
      if (!is_optimised(unit) && graph_.is_owner(unit)) {
        draft.piece.owners = {unit};
        draft.piece.contents.dropped_kernels = graph_.dropped_kernels(unit);
        add_needs(draft, graph_.entries(unit));
      }

      note_numbers(draft);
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

  // The optimised pieces come first, as only they show which functions are left to be called.
  std::vector<Draft> draft_pieces(const std::vector<Owners>& groups) {
    std::vector<Draft> drafts;
    std::vector<Place> called;
    for (const Owners& group : groups) {
      std::optional<Draft> draft = is_optimised(group[0]) ? draft_optimised(group) : std::nullopt;
      if (!draft) continue;
      append(called, draft->calls);
      drafts.push_back(std::move(*draft));
    }

    std::ranges::move(draft_called(united(called, reach_without_lto().called)), std::back_inserter(drafts));
    return drafts;
  }

  // Whether the other pieces of the module hold only variables, and could be optimised with this one.
  [[nodiscard]] bool can_absorb_the_rest(const DeviceModule& module, const Piece& receiver) const {
    const size_t lead = receiver.files[0];
    return std::ranges::all_of(module.pieces, [&](const Piece& piece) {
      const auto fits = [&](size_t unit) {
        return !rules_.traits(unit).has_kernels && rules_.traits(unit).contested.empty() &&
               rules_.may_copy(unit, lead) &&
               graph_.unit(unit).options.floating_point == graph_.unit(lead).options.floating_point;
      };
      return piece.contents.method == Method::Optimised &&
             (&piece == &receiver || std::ranges::all_of(piece.owners, fits));
    });
  }

  // If only one piece of a module has kernels, it can hold the others' variables too. The module is then a single
  // piece, and needs no nvlink. This rewrites `groups` to that end, and is true if the pieces must be drafted again.
  bool merge_variable_owners(const std::vector<DeviceModule>& modules, std::vector<Owners>& groups) const {
    std::vector<Owners> merged;
    bool has_merged = false;
    for (const DeviceModule& module : modules) {
      // The first piece with kernels receives the others, or the very first if none has any.
      const auto leads_with_kernels = [this](const Piece& piece) { return rules_.traits(piece.files[0]).has_kernels; };
      const auto receiver = std::ranges::max_element(module.pieces, {}, leads_with_kernels);
      const bool merges = module.pieces.size() > 1 && can_absorb_the_rest(module, *receiver);

      if (merges) merged.push_back(receiver->owners);
      for (const Piece& piece : module.pieces) {
        if (merges && &piece != &*receiver) append(merged.back(), piece.owners);
        if (!merges && piece.contents.method == Method::Optimised) merged.push_back(piece.owners);
      }
      has_merged |= merges;
    }

    groups = std::move(merged);
    return has_merged;
  }

  const Plan& plan_;
  size_t island_;
  const CodeGraph& graph_;
  LtoRules rules_;
  Owners owners_;
  bool has_followers_ = false;
};

bool lacks_a_file(const Plan& plan, const Island& island) {
  return std::ranges::any_of(plan.obstacles, [&island](const Obstacle& obstacle) {
    return std::ranges::binary_search(island.members, obstacle.user.value_or(obstacle.unit));
  });
}

}  // namespace

std::vector<DeviceModule> cut_into_pieces(const Plan& plan, const Units& units, const Overrides& overrides,
                                          LtoPolicy policy) {
  const CodeGraph graph(plan, units, overrides);
  std::vector<DeviceModule> modules;
  for (size_t island = 0; island < plan.islands.size(); ++island) {
    if (lacks_a_file(plan, plan.islands[island])) continue;
    IslandCutter cutter(plan, island, graph, LtoRules(plan.islands[island], graph, overrides, policy));
    std::ranges::move(cutter.run(), std::back_inserter(modules));
  }

  if (!policy.keeps_size_limits) return modules;
  for (DeviceModule& module : modules) {
    for (Piece& piece : module.pieces) mark_too_large(graph, piece);
  }
  return modules;
}

}  // namespace autordc::plan
