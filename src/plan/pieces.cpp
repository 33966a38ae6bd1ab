#include "autordc/plan/pieces.hpp"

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
  IslandCutter(const CodeGraph& graph, const Island& island, LtoRules rules)
      : graph_(graph), island_(island), rules_(std::move(rules)) {
    for (const size_t unit : island.members) {
      if (graph.plan().is_owner(unit)) owners_.push_back(unit);
      for (const DeviceSymbol& symbol : graph.symbols_of(unit))
        has_per_file_variables_ |= follows_kernel(symbol, graph.unit(unit));
    }
  }

  std::vector<DeviceModule> run(size_t island_index) {
    refuse_clashes();

    std::vector<Owners> groups = group_owners();
    if (island_.numbers_functions) keep_numbers_together(groups);
    std::vector<DeviceModule> modules = gather_modules(graph_, island_index, draft_pieces(groups));
    if (merge_variable_owners(modules, groups)) modules = gather_modules(graph_, island_index, draft_pieces(groups));

    for (DeviceModule& module : modules) {
      if (has_per_file_variables_) find_unset_copy(module);
      form_row(module);
    }
    return modules;
  }

 private:
  // A lender's variable can follow the kernel only in code that is copied for one file's kernels. If a kernel still
  // reaches the lender's, though its file has its own, it would read a copy that nothing has set.
  void find_unset_copy(DeviceModule& module) const {
    for (const Piece& piece : module.pieces) {
      const bool copies = piece.contents.method == Method::Optimised;
      const auto may_copy = [&](size_t unit) { return copies && rules_.may_copy(unit, piece.files[0]); };
      const Reach reach = graph_.reach(piece.owners, may_copy);

      for (const size_t owner : piece.owners) {
        for (const Place place : united(reach.state, reach.called_state)) {
          if (!rules_.traits(owner).has_kernels || !graph_.own_copy(owner, place)) continue;

          // A piece of several owners also holds variables that only another owner's kernels read, which do no harm.
          if (has(reach_without_copies({owner}).called_state, place))
            module.conflict = {Conflict::Kind::UnsetCopy, owner, place.unit, graph_.at(place).name};
        }
      }
    }
  }

  // A piece that is optimised must hold all the functions that its numbers may mean. If some cannot go into it, all
  // code that handles pointers goes without LTO.
  void keep_numbers_together(const std::vector<Owners>& groups) {
    const std::vector<Draft> drafts = draft_pieces(groups);
    const auto apart = std::ranges::find_if(drafts, [](const Draft& draft) { return is_in_row(draft.piece); });
    if (apart == drafts.end()) return;
    for (const Draft& draft : drafts) {
      if (draft.piece.contents.method == Method::Optimised && graph_.touches_pointers(draft.code))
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
    if (!island_.numbers_functions || unit.build == Build::DeviceRuntime) return;

    Contents& contents = draft.piece.contents;
    for (const Place target : graph_.plan().pointer_targets) {
      if (std::ranges::binary_search(draft.code, target)) contents.pointer_targets.push_back(graph_.at(target).name);
    }
    const bool has_pointers = graph_.touches_pointers(draft.code);
    if (has_pointers) add_needs(draft, graph_.plan().pointer_targets);
    contents.numbers_functions =
        has_pointers || !contents.pointer_targets.empty() || unit.code()->pointers.has_any_prototype();
  }

  [[nodiscard]] bool is_optimised(size_t unit) const { return rules_.traits(unit).method == Method::Optimised; }

  [[nodiscard]] Reach reach_of_one(size_t owner) const {
    return graph_.reach({owner}, [this](size_t unit) { return rules_.traits(unit).method != Method::Given; });
  }

  [[nodiscard]] Reach reach_without_copies(const Owners& owners) const {
    return graph_.reach(owners, [](size_t) { return false; });
  }

  // Where one file's code reaches two strong definitions of a name, either could be meant. Those files are left
  // unchanged, so that nvlink gets both definitions and reports the clash.
  void refuse_clashes() {
    if (island_.duplicates.empty()) return;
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

  // Each group becomes one optimised piece. An owner is a group by itself, but all that use pointers form one, which
  // comes last.
  std::vector<Owners> group_owners() {
    std::vector<Owners> groups;
    Owners pointer_users;
    for (const size_t owner : owners_) {
      if (!is_optimised(owner)) continue;
      if (graph_.touches_pointers(reach_of_one(owner).copied)) {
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
    std::vector<size_t> files = group;
    for (const Place place : code) {
      if (files.back() != place.unit && !has(group, place.unit)) files.push_back(place.unit);
    }
    const auto is_owner = [this](size_t unit) { return graph_.plan().is_owner(unit); };
    std::ranges::stable_sort(files, std::greater(), is_owner);
    return files;
  }

  [[nodiscard]] NoLto why_not_optimised(const Owners& group, const Reach& reach) const {
    if (const NoLto why = rules_.options_conflict(group)) return why;
    if (const NoLto why = rules_.called_back(reach.copied, reach.called)) return why;
    if (const NoLto why = rules_.same_name(reach.state)) return why;
    if (!graph_.touches_pointers(reach.copied)) return {};

    // Through a pointer, the piece may also run code of the owners that are not optimised.
    const std::vector<Place> elsewhere = code_without_lto();
    return graph_.touches_pointers(elsewhere) ? rules_.called_back(reach.copied, elsewhere) : NoLto();
  }

  [[nodiscard]] Draft draft_optimised(const Owners& group, const Reach& reach) const {
    Draft draft{{group, files_in(group, reach.copied)}, reach.copied, reach.state, reach.called};
    measure(draft);

    Piece& piece = draft.piece;
    rules_.choose_files_for_lto(piece);
    piece.contents.redirects = reach.redirects;
    piece.contents.numbers_functions = island_.numbers_functions;
    for (const Place target : reach.pointer_targets) piece.contents.pointer_targets.push_back(graph_.at(target).name);
    piece.groups = group_kernels(graph_, group, reach);
    return draft;
  }

  // All that the owners which are not optimised lead to.
  [[nodiscard]] std::vector<Place> code_without_lto() const {
    Owners rest = owners_;
    std::erase_if(rest, [this](size_t unit) { return is_optimised(unit); });
    return reach_without_copies(rest).called;
  }

  // Notes what a piece without LTO needs from its module in order to name these places.
  void add_needs(Draft& draft, const std::vector<Place>& places) const {
    for (const Place place : places) {
      if (graph_.is_state(place)) draft.state.push_back(place);
      if (!graph_.stays_with_owner(place) && place.unit != draft.piece.files[0]) draft.calls.push_back(place);
    }
  }

  // For an owner that is not optimised, or a file whose functions are called and not copied.
  [[nodiscard]] Draft draft_called(size_t unit, const std::vector<Place>& code) const {
    Draft draft{{.files = {unit}, .no_lto = rules_.traits(unit).no_lto}, code};
    draft.piece.contents.method = std::max(rules_.traits(unit).method, Method::Separate);
    if (is_optimised(unit)) {
      draft.piece.no_lto = {Why::OnlyLends, unit};
    } else if (graph_.plan().is_owner(unit)) {
      draft.piece.owners = {unit};
      draft.piece.contents.dropped_kernels = graph_.dropped_kernels(unit);
      add_needs(draft, graph_.entries(unit));
    }

    note_numbers(draft);
    add_needs(draft, graph_.imported_by(unit));
    add_needs(draft, code);
    for (const Place place : code) {
      const DeviceSymbol& symbol = graph_.at(place);
      if (symbol.is_provided() && !graph_.stays_with_owner(place)) draft.piece.contents.lent.push_back(symbol.name);
      add_needs(draft, graph_.named_by(place));
    }
    sort_unique(draft.state);
    return draft;
  }

  // The optimised pieces come first, as only they show which functions are left to be called.
  std::vector<Draft> draft_pieces(const std::vector<Owners>& groups) {
    std::vector<Draft> drafts;
    std::vector<Place> called;
    for (const Owners& group : groups) {
      if (!is_optimised(group[0])) continue;
      const Reach reach = graph_.reach(group, [&](size_t unit) { return rules_.may_copy(unit, group[0]); });
      if (const NoLto why = why_not_optimised(group, reach)) {
        rules_.lower_method(group, Method::Separate, why);
      } else {
        drafts.push_back(draft_optimised(group, reach));
        append(called, reach.called);
      }
    }

    std::map<size_t, std::vector<Place>> called_by_unit;
    for (const Place place : united(called, code_without_lto())) called_by_unit[place.unit].push_back(place);
    for (const size_t unit : owners_) {
      if (!is_optimised(unit)) called_by_unit.try_emplace(unit);
    }
    for (const auto& [unit, code] : called_by_unit) drafts.push_back(draft_called(unit, code));
    return drafts;
  }

  // Whether the other pieces of the module hold only variables, and could be optimised with this one.
  [[nodiscard]] bool can_absorb_the_rest(const DeviceModule& module, const Piece& receiver) const {
    const size_t first = receiver.files[0];
    const auto fits = [&](size_t unit) {
      if (rules_.traits(unit).has_kernels || !rules_.traits(unit).contested.empty()) return false;
      const bool rounds_alike = graph_.unit(unit).options.floating_point == graph_.unit(first).options.floating_point;
      return rounds_alike && rules_.may_copy(unit, first);
    };
    return std::ranges::all_of(module.pieces, [&](const Piece& piece) {
      if (piece.contents.method != Method::Optimised) return false;
      return &piece == &receiver || std::ranges::all_of(piece.owners, fits);
    });
  }

  // If only one piece of a module has kernels, it can hold the others' variables too. The module is then a single
  // piece, and needs no nvlink. This rewrites `groups` to that end, and is true if the pieces must be drafted again.
  bool merge_variable_owners(const std::vector<DeviceModule>& modules, std::vector<Owners>& groups) const {
    groups.clear();
    bool has_merged = false;
    for (const DeviceModule& module : modules) {
      // The first piece with kernels receives the others, or the very first if none has any.
      const auto starts_with_kernels = [this](const Piece& piece) { return rules_.traits(piece.files[0]).has_kernels; };
      const auto receiver = std::ranges::max_element(module.pieces, {}, starts_with_kernels);
      const bool merges = module.pieces.size() > 1 && can_absorb_the_rest(module, *receiver);

      if (merges) groups.push_back(receiver->owners);
      for (const Piece& piece : module.pieces) {
        if (merges && &piece != &*receiver) append(groups.back(), piece.owners);
        if (!merges && piece.contents.method == Method::Optimised) groups.push_back(piece.owners);
      }
      has_merged |= merges;
    }
    return has_merged;
  }

  const CodeGraph& graph_;
  const Island& island_;
  LtoRules rules_;
  Owners owners_;
  bool has_per_file_variables_ = false;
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
  for (size_t index = 0; index < plan.islands.size(); ++index) {
    const Island& island = plan.islands[index];
    if (lacks_a_file(plan, island)) continue;
    IslandCutter cutter(graph, island, LtoRules(island, graph, overrides, policy));
    std::ranges::move(cutter.run(index), std::back_inserter(modules));
  }

  if (!policy.keeps_size_limits) return modules;
  for (DeviceModule& module : modules) {
    for (Piece& piece : module.pieces) mark_too_large(graph, piece);
  }
  return modules;
}

}  // namespace autordc::plan
