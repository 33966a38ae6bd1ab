#include "autordc/plan/modules.hpp"

#include <numeric>

#include "autordc/plan/disjoint_sets.hpp"

namespace autordc::plan {
namespace {

constexpr size_t kEveryUnit = SIZE_MAX;

// Two places with one identity are the same kernel or variable to the program.
struct Identity {
  std::string_view name;
  size_t unit;  // Whose own it is. kEveryUnit for a symbol that is weak or defined nowhere.

  auto operator<=>(const Identity&) const = default;
};

// A piece that names a symbol, and the definition through which it does.
struct User {
  size_t draft;
  Place place;
};

using UsersByIdentity = std::map<Identity, std::vector<User>>;

void assign_symbols_to_groups(Piece& piece) {
  std::map<std::string_view, size_t> group_of_name;
  for (size_t group = 0; group < piece.groups.size(); ++group) {
    for (const std::string& name : piece.groups[group].symbols) group_of_name[name] = group;
  }
  for (SharedSymbol& symbol : piece.contents.symbols) {
    if (group_of_name.contains(symbol.name)) symbol.group = group_of_name.at(symbol.name);
  }
}

class Gatherer {
 public:
  Gatherer(const CodeGraph& graph, size_t island, std::vector<Draft> drafts)
      : graph_(graph), island_(island), drafts_(std::move(drafts)), sets_(drafts_.size()) {
    const std::vector<std::string_view>& duplicates = graph.plan().islands[island].duplicates;
    const auto is_contested = [&duplicates](const DeviceSymbol& symbol) {
      return symbol.kind == SymbolKind::Variable && std::ranges::binary_search(duplicates, symbol.name);
    };
    for (size_t draft = 0; draft < drafts_.size(); ++draft) {
      for (const size_t unit : piece(draft).owners) {
        draft_of_owner_[unit] = draft;
        if (std::ranges::any_of(graph.symbols_of(unit), is_contested)) with_contested_.insert(unit);
      }
      if (piece(draft).contents.method != Method::Optimised) called_draft_[piece(draft).files[0]] = draft;
    }
  }

  std::vector<DeviceModule> run() {
    join_callers();
    join_users_of_state();
    join_users_of_addresses();
    join_as_planned();
    place_empty_pieces();

    std::map<size_t, std::vector<size_t>> groups;  // By root.
    for (size_t draft = 0; draft < drafts_.size(); ++draft) groups[sets_.root(draft)].push_back(draft);

    std::vector<DeviceModule> modules;
    for (size_t draft = 0; draft < drafts_.size(); ++draft) {
      const std::vector<size_t>& group = groups.at(sets_.root(draft));
      if (group[0] == draft) modules.push_back(make_module(group));
    }
    return modules;
  }

 private:
  Piece& piece(size_t draft) { return drafts_[draft].piece; }
  bool is_given(size_t draft) { return piece(draft).contents.method == Method::Given; }
  bool is_own(const User& user) { return has(piece(user.draft).owners, user.place.unit); }
  const Unit& first_file(size_t draft) { return graph_.unit(piece(draft).files[0]); }

  // Weak kernels of one name are normally the same. But a kernel template may read a variable of which each file has
  // its own, and then each file's instance is a different kernel.
  [[nodiscard]] Identity identity(Place place) const {
    const DeviceSymbol& symbol = graph_.at(place);
    const bool may_differ = symbol.kind == SymbolKind::Kernel && with_contested_.contains(place.unit);
    const bool is_common = symbol.linkage == Linkage::Imported || (symbol.linkage == Linkage::Weak && !may_differ);
    return {symbol.name, is_common || graph_.is_made_one(place) ? kEveryUnit : place.unit};
  }

  // A piece is listed once for each identity, with its own owner's definition if it has that.
  void add_user(UsersByIdentity& users, size_t draft, Place place) {
    std::vector<User>& known = users[identity(place)];
    if (known.empty() || known.back().draft != draft) {
      known.push_back({draft, place});
    } else if (is_own({draft, place})) {
      known.back().place = place;
    }
  }

  // A piece shares a module with the code that it calls. What the user made relocatable stays together too, as in
  // nvcc's one device link.
  void join_callers() {
    std::vector<size_t> by_hand;
    for (size_t draft = 0; draft < drafts_.size(); ++draft) {
      for (const Place place : drafts_[draft].calls) sets_.join(draft, called_draft_.at(place.unit));
      if (first_file(draft).is_relocatable_by_user()) by_hand.push_back(draft);
    }
    sets_.join_all(by_hand);
  }

  // Named constants count as well as state. A constant may be folded, but its address must be the same in every piece,
  // and a copy in each would waste the module's 64 KB.
  UsersByIdentity users_in(const std::vector<size_t>& drafts) {
    UsersByIdentity users;
    for (const size_t draft : drafts) {
      for (const Place place : drafts_[draft].state) add_user(users, draft, place);
      for (const Place place : drafts_[draft].code) {
        if (graph_.at(place).is_named_constant) add_user(users, draft, place);
      }
    }
    return users;
  }

  void join_users_of_state() {
    std::vector<size_t> all(drafts_.size());
    std::iota(all.begin(), all.end(), 0);
    for (const auto& [identity, its_users] : users_in(all)) {
      for (const User& user : its_users) sets_.join(user.draft, its_users[0].draft);
    }
  }

  // A file with no kernel or variable of its own still registers with some module: that of a piece that it lends to.
  void place_empty_pieces() {
    std::set<size_t> placed;
    for (size_t draft = 0; draft < drafts_.size(); ++draft) {
      for (const size_t unit : piece(draft).files) {
        const size_t* own = find_in(draft_of_owner_, unit);
        if (own == nullptr || *own == draft || !drafts_[*own].code.empty()) continue;
        if (placed.insert(unit).second) sets_.join(draft, *own);
      }
    }
  }

  bool may_touch_pointers(size_t draft) {
    const Build build = first_file(draft).build;
    return build == Build::ByHand || (build != Build::DeviceRuntime && graph_.touches_pointers(drafts_[draft].code));
  }

  bool may_touch_kernels(size_t draft) {
    if (first_file(draft).build == Build::DeviceRuntime) return true;

    return std::ranges::any_of(drafts_[draft].code, [this](Place user) {
      const auto is_kernel = [&](uint32_t use) { return graph_.at({user.unit, use}).kind == SymbolKind::Kernel; };
      return std::ranges::any_of(graph_.at(user).uses, is_kernel);
    });
  }

  // The address of a function or a kernel holds only within its module, so all pieces that handle one are joined.
  void join_users_of_addresses() {
    std::vector<size_t> of_functions;
    std::vector<size_t> of_kernels;
    for (size_t draft = 0; draft < drafts_.size(); ++draft) {
      if (may_touch_pointers(draft)) of_functions.push_back(draft);
      if (may_touch_kernels(draft)) of_kernels.push_back(draft);
    }
    sets_.join_all(of_functions);
    sets_.join_all(of_kernels);

    for (const size_t draft : of_functions) {
      const bool has_all_targets = of_functions.size() == 1;
      piece(draft).contents.has_all_targets = has_all_targets;
      for (KernelGroup& group : piece(draft).groups) group.calls_out |= group.uses_pointers && !has_all_targets;
    }
  }

  // Host code may name what its file's piece does not, and a pointer has no name at all.
  void join_as_planned() {
    for (const Edge& edge : graph_.plan().edges) {
      if (edge.reason >= Reason::Copy && draft_of_owner_.contains(edge.user) && draft_of_owner_.contains(edge.provider))
        sets_.join(draft_of_owner_.at(edge.user), draft_of_owner_.at(edge.provider));
    }
  }

  bool has_every_target(const User& owner, const User& user) {
    const auto is_owners = [&](const Target& target) { return has(first_file(owner.draft).targets, target); };
    return std::ranges::all_of(first_file(user.draft).targets, is_owners);
  }

  // The best owner is a given piece with the definition, as that cannot be taken out of it. Next comes the piece of the
  // file that defines the symbol, then any piece with that file's code, and among equals the one with most targets.
  User choose_owner(const std::vector<User>& users) {
    return *std::ranges::max_element(users, {}, [this](const User& user) {
      const bool has_definition = has(piece(user.draft).files, user.place.unit);
      const size_t target_count = first_file(user.draft).targets.size();
      return std::tuple(has_definition && is_given(user.draft), is_own(user), has_definition, target_count);
    });
  }

  // A piece must keep its instance of a kernel template if the owner lacks one of its targets. nvlink would take one of
  // two extensible instances, and give it the shared memory of both, so it becomes a kernel of that file's own. Not
  // so if one file sets its attributes for another.
  void set_kernels_apart(UsersByIdentity& users) {
    UsersByIdentity apart;
    for (auto& [identity, its_users] : users) {
      if (identity.unit != kEveryUnit || graph_.at(its_users[0].place).kind != SymbolKind::Kernel) continue;
      if (graph_.is_made_one(its_users[0].place)) continue;
      const User owner = choose_owner(its_users);
      const std::string_view name = identity.name;
      std::erase_if(its_users, [&](const User& user) {
        const bool needs_own = !is_given(user.draft) && is_own(user) && !has_every_target(owner, user);
        if (needs_own) apart[{name, user.place.unit}] = {user};
        return needs_own;
      });
    }
    users.merge(apart);
  }

  Holding holding_of(const User& user, const User& owner, const Identity& identity) {
    const DeviceSymbol& symbol = graph_.at(user.place);
    // What host code cannot name needs no particular owner, so nvlink may take any piece's definition.
    if (!symbol.registered) return Holding::Weak;
    if (user.draft == owner.draft) return graph_.stays_with_owner(user.place) ? Holding::Own : Holding::Weak;
    if (identity.unit != kEveryUnit && graph_.stays_with_owner(user.place)) return Holding::Extern;

    // Where the owner has no code for a target, the user's definition must do.
    return symbol.kind == SymbolKind::Kernel || has_every_target(owner, user) ? Holding::Extern : Holding::Weak;
  }

  // Without rdc, each file that includes a header's definition of a variable has its own, and that must stay so. The
  // first symbol of a name keeps it, and later ones become NAME$file1 and so on. Given code cannot be changed, so its
  // symbols choose first, and all keep their names.
  std::map<Identity, std::string> choose_names(const std::vector<size_t>& group, const UsersByIdentity& users) {
    // A given lender brings its variables, used or not.
    std::map<std::string_view, size_t> counts;
    for (const size_t draft : group) {
      if (!is_given(draft) || !piece(draft).owners.empty()) continue;
      for (const DeviceSymbol& symbol : first_file(draft).code()->symbols) {
        if (symbol.kind == SymbolKind::Variable && symbol.linkage == Linkage::Strong) counts[symbol.name] = 1;
      }
    }

    const auto is_in_given_piece = [this](const User& user) { return is_given(user.draft); };
    std::map<Identity, std::string> names;
    for (const bool is_given_turn : {true, false}) {
      for (const auto& [identity, its_users] : users) {
        if (std::ranges::any_of(its_users, is_in_given_piece) != is_given_turn) continue;

        const size_t earlier_uses = counts[identity.name]++;
        const bool keeps_name = earlier_uses == 0 || is_given_turn || graph_.at(its_users[0].place).is_also_imported;
        names[identity] = identity.name;
        if (!keeps_name) names[identity].append(kFileMark).append(std::to_string(earlier_uses));
      }
    }
    return names;
  }

  // Nothing unless these users mean a shared library's variable.
  std::optional<uint64_t> give_slot(const std::vector<User>& users, const std::string& name, DeviceModule& module) {
    for (const User& user : users) {
      const std::optional<Place> place = graph_.in_library(user.place);
      if (!place) continue;
      module.borrowed.push_back({name, *place});
      return module.borrowed.size() - 1;
    }
    return std::nullopt;
  }

  // Tells each user's piece how it holds a symbol, if the host or another piece can name that.
  void share(const Identity& identity, const std::vector<User>& users, const std::string& name, DeviceModule& module) {
    const User owner = choose_owner(users);
    const DeviceSymbol& symbol = graph_.at(owner.place);
    SharedSymbol shared{symbol.name, name, symbol.kind == SymbolKind::Kernel, symbol.registered};
    shared.slot = give_slot(users, name, module);
    shared.is_defined_nowhere = !symbol.is_defined() && !shared.slot;
    if (!shared.is_kernel) shared.bytes = symbol.bytes;

    const bool is_named_outside = graph_.stays_with_owner(owner.place) || graph_.unit(owner.place.unit).is_kept(symbol);
    const bool is_own_variable = symbol.is_defined() && !shared.slot && !shared.is_kernel;
    if (users.size() == 1 && is_own_variable && !is_named_outside) return;

    for (const User& user : users) {
      shared.holding = shared.slot ? Holding::Extern : holding_of(user, owner, identity);
      shared.is_state = shared.slot ? graph_.at(module.borrowed.back().place).is_mutable : graph_.is_state(user.place);
      piece(user.draft).contents.symbols.push_back(shared);
      if (name != symbol.name && is_own(user)) module.renamed[user.place.unit][symbol.name] = name;
    }
  }

  // The module keeps one of the definitions, which the other file's code could write past.
  void find_two_sizes(const std::vector<size_t>& group, DeviceModule& module) const {
    std::map<Identity, Place> first;
    const auto check = [&](Place place) {
      const DeviceSymbol& symbol = graph_.at(place);
      if (symbol.is_code() || !symbol.is_provided() || symbol.bytes == 0) return;
      const Place known = first.try_emplace(identity(place), place).first->second;
      if (graph_.at(known).bytes != symbol.bytes)
        module.conflict = {Conflict::Kind::TwoSizes, known.unit, place.unit, symbol.name};
    };
    for (const size_t draft : group) {
      std::ranges::for_each(drafts_[draft].code, check);
      std::ranges::for_each(drafts_[draft].state, check);
    }
    std::ranges::for_each(module.borrowed, check, &BorrowedVariable::place);
  }

  // The runtime must not be told of a variable that the module lacks.
  void note_left_out(size_t owner, DeviceModule& module) const {
    const std::vector<DeviceSymbol>& symbols = graph_.symbols_of(owner);
    for (uint32_t index = 0; index < symbols.size(); ++index) {
      if (graph_.is_left_out({owner, index})) module.renamed[owner][symbols[index].name] = std::nullopt;
    }
  }

  DeviceModule make_module(const std::vector<size_t>& group) {
    DeviceModule module{island_};
    UsersByIdentity users = users_in(group);
    set_kernels_apart(users);
    for (const auto& [identity, name] : choose_names(group, users)) share(identity, users.at(identity), name, module);
    find_two_sizes(group, module);

    std::set<size_t> lenders;
    for (const size_t draft : group) {
      piece(draft).contents.is_alone = group.size() == 1;
      piece(draft).contents.table_size = module.borrowed.size();
      assign_symbols_to_groups(piece(draft));
      append(module.owners, piece(draft).owners);
      lenders.insert(piece(draft).files.begin(), piece(draft).files.end());
      module.pieces.push_back(std::move(piece(draft)));
    }

    std::ranges::sort(module.owners);
    for (const size_t owner : module.owners) note_left_out(owner, module);
    module.files = module.owners;
    std::ranges::set_difference(lenders, module.owners, std::back_inserter(module.files));
    return module;
  }

  const CodeGraph& graph_;
  size_t island_;
  std::vector<Draft> drafts_;
  DisjointSets sets_;
  std::map<size_t, size_t> draft_of_owner_;
  std::map<size_t, size_t> called_draft_;  // By unit: its piece that is not optimised.
  std::set<size_t> with_contested_;        // Owners with a variable whose name another member defines too.
};

}  // namespace

std::vector<DeviceModule> gather_modules(const CodeGraph& graph, size_t island, std::vector<Draft> drafts) {
  return Gatherer(graph, island, std::move(drafts)).run();
}

}  // namespace autordc::plan
