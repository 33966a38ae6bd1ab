#include "autordc/plan/code_graph.hpp"

#include "autordc/binary/symbol_names.hpp"
#include "autordc/plan/header_variables.hpp"

namespace autordc::plan {

std::vector<size_t> positions_among(const std::vector<Place>& sorted, const std::vector<Place>& places) {
  std::vector<size_t> positions;
  for (const Place place : places) {
    const auto found = std::ranges::lower_bound(sorted, place);
    if (found != sorted.end() && *found == place) positions.push_back(static_cast<size_t>(found - sorted.begin()));
  }
  return positions;
}

CodeGraph::CodeGraph(const Plan& plan, const Units& units, const Overrides& overrides)
    : plan_(plan), units_(units), overrides_(overrides), island_of_(units.size(), SIZE_MAX) {
  for (size_t island = 0; island < plan.islands.size(); ++island) {
    for (const size_t unit : plan.islands[island].members) island_of_[unit] = island;
    index_island(plan.islands[island]);
  }

  for (const Edge& edge : plan.edges) {
    const bool is_import = edge.reason <= Reason::Variable;
    if (!is_import || !indices_.contains(edge.provider)) continue;

    std::vector<Place>& providers = providers_[{edge.user, edge.symbol}];
    providers.push_back({edge.provider, indices_.at(edge.provider).at(edge.symbol)});
    imported_.insert(providers.back());
    sort_unique(providers);
  }

  for (const Need& need : plan.variables_defined_nowhere) defined_nowhere_.emplace(island_of_[need.unit], need.symbol);
}

// A record lists an extern __shared__ variable as a private literal, and not as an import. If a file of the island
// defines one of that name, the literal is led to that definition here.
void CodeGraph::index_island(const Island& island) {
  std::unordered_map<std::string_view, Place> shared_variables;
  std::vector<Place> private_literals;
  for (const size_t unit : island.members) {
    if (units_[unit].code() == nullptr) continue;
    auto& indices = indices_[unit];
    for (uint32_t index = 0; index < symbols_of(unit).size(); ++index) {
      const DeviceSymbol& symbol = at({unit, index});
      indices[symbol.name] = index;
      if (symbol.kind != SymbolKind::Literal) continue;
      if (symbol.linkage == Linkage::Strong) shared_variables.try_emplace(symbol.name, Place{unit, index});
      if (symbol.linkage == Linkage::Private && symbol.bytes > 0) private_literals.push_back({unit, index});
    }
  }

  for (const Place place : private_literals) {
    if (const auto defined = shared_variables.find(at(place).name); defined != shared_variables.end())
      providers_[{place.unit, at(place).name}] = {defined->second};
  }
}

bool CodeGraph::is_state(Place place) const {
  const DeviceSymbol& symbol = at(place);
  const bool is_borrowed_kernel = symbol.kind == SymbolKind::Kernel && units_[place.unit].origin;
  return stays_with_owner(place) || is_borrowed_kernel ||
         (symbol.kind == SymbolKind::Variable && !is_class_data(symbol.name));
}

std::optional<Place> CodeGraph::in_library(Place place) const {
  if (units_[place.unit].is_library_variable(place.symbol)) return place;
  if (!is_made_one(place)) return std::nullopt;

  for (const size_t unit : plan_.islands[island_of_[place.unit]].members) {
    if (!units_[unit].origin) continue;
    const auto index = indices_.at(unit).find(at(place).name);
    if (index != indices_.at(unit).end() && units_[unit].is_library_variable(index->second) &&
        units_[unit].origin->lent.contains(index->second))
      return Place{unit, index->second};
  }
  return std::nullopt;
}

// Someone else's machine code does not tell which of its functions has which import.
bool CodeGraph::needs_all_imports(size_t unit) const {
  return units_[unit].build >= Build::ByHand || overrides_.keeps_dead_code.contains(unit);
}

// Adds what a unit's symbol stands for: itself if it is a definition, and the providers that the plan chose for it.
void CodeGraph::add_definitions(Place place, std::vector<Place>& places) const {
  const DeviceSymbol& symbol = at(place);
  if (symbol.linkage != Linkage::Imported || defined_nowhere_.contains({island_of_[place.unit], symbol.name}))
    places.push_back(place);

  if (symbol.linkage != Linkage::Imported && !symbol.is_also_imported && symbol.kind != SymbolKind::Literal) return;
  if (const auto providers = providers_.find({place.unit, symbol.name}); providers != providers_.end())
    append(places, providers->second);
}

bool CodeGraph::is_made_one(Place place) const {
  return std::ranges::binary_search(plan_.islands[island_of_[place.unit]].copies_made_one, at(place).name);
}

// A header may put a table or a __constant__ buffer in every file, and a module has only 64 KB of constants. The only
// definition of an external variable stays, as the driver's API can reach it by name.
bool CodeGraph::is_left_out(Place place) const {
  const DeviceSymbol& symbol = at(place);
  if (!symbol.is_from_header || symbol.bytes < kLargeVariableBytes || !symbol.is_unused()) return false;
  if (imported_.contains(place)) return false;
  return symbol.linkage != Linkage::Strong ||
         std::ranges::binary_search(plan_.islands[island_of_[place.unit]].duplicates, symbol.name);
}

const Strings& CodeGraph::dropped_kernels(size_t unit) const {
  static const Strings none;
  const auto found = overrides_.dropped_kernels.find(unit);
  return found == overrides_.dropped_kernels.end() ? none : found->second;
}

std::optional<Place> CodeGraph::stand_in(size_t owner, Place variable) const {
  if (variable.unit == owner || !follows_kernel(at(variable), units_[variable.unit]) || imported_.contains(variable) ||
      is_made_one(variable))
    return std::nullopt;

  const std::optional<uint32_t> own = find_stand_in(*units_[owner].code(), at(variable));
  return own ? std::optional(Place{owner, *own}) : std::nullopt;
}

std::vector<Place> CodeGraph::entries(size_t unit) const {
  const Unit& code = units_[unit];
  std::vector<Place> places;
  for (uint32_t index = 0; index < symbols_of(unit).size(); ++index) {
    const DeviceSymbol& symbol = at({unit, index});
    const bool is_entry = code.is_entry(symbol) && (code.build == Build::ByHand || !is_left_out({unit, index}));
    if (is_entry && !std::ranges::binary_search(dropped_kernels(unit), symbol.name))
      add_definitions({unit, index}, places);
  }

  // A promoted file's host code registers its extern variables, even those that only it uses.
  for (const DeviceSymbol& symbol : code.own().symbols) {
    if (code.build != Build::WholeProgram || symbol.linkage != Linkage::Imported) continue;
    const std::string& name = code.own_names.contains(symbol.name) ? code.own_names.at(symbol.name) : symbol.name;
    if (const auto providers = providers_.find({unit, name}); providers != providers_.end()) {
      append(places, providers->second);
    } else if (const auto index = indices_.at(unit).find(name); index != indices_.at(unit).end()) {
      add_definitions({unit, index->second}, places);
    }
  }
  return places;
}

std::vector<Place> CodeGraph::named_by(Place place) const {
  std::vector<Place> places;
  for (const uint32_t used : at(place).uses) add_definitions({place.unit, used}, places);
  return places;
}

std::vector<Place> CodeGraph::called_again_by(Place place) const {
  std::vector<Place> places;
  for (const uint32_t callee : at(place).repeated_calls) add_definitions({place.unit, callee}, places);
  return places;
}

std::vector<Place> CodeGraph::imported_by(size_t unit) const {
  std::vector<Place> places;
  if (!needs_all_imports(unit)) return places;

  for (auto found = providers_.lower_bound({unit, {}}); found != providers_.end() && found->first.first == unit;
       ++found)
    append(places, found->second);

  // Any of its functions may also name a weak literal, such as an inline function's __shared__ variable.
  for (uint32_t index = 0; index < symbols_of(unit).size(); ++index) {
    const DeviceSymbol& symbol = at({unit, index});
    if (symbol.kind == SymbolKind::Literal && symbol.linkage == Linkage::Weak) places.push_back({unit, index});
  }
  return places;
}

Reach CodeGraph::reach(const std::vector<size_t>& owners, const std::function<bool(size_t)>& may_copy) const {
  const std::set<size_t> own(owners.begin(), owners.end());

  // A variable can follow the kernel only if there is no doubt whose kernel that is.
  std::vector<size_t> with_kernels = owners;
  std::erase_if(with_kernels, [this](size_t unit) { return !has_kernels(*units_[unit].code()); });

  Reach reach;
  std::vector<std::pair<Place, bool>> pending;  // Each with whether copied code names it.
  const auto add = [&](const std::vector<Place>& places, bool from_copy) {
    for (const Place place : places) {
      const bool may_follow = from_copy && with_kernels.size() == 1 && may_copy(with_kernels[0]);
      const std::optional<Place> instead = may_follow ? stand_in(with_kernels[0], place) : std::nullopt;
      if (instead) reach.followers.push_back({at(place).name, at(*instead).name});
      pending.emplace_back(instead.value_or(place), from_copy);
    }
  };
  for (const size_t unit : owners) add(entries(unit), true);

  std::set<std::pair<Place, bool>> seen;
  std::set<size_t> called_units;
  std::set<bool> has_added_targets;  // For copied code, and for called code.
  while (!pending.empty()) {
    const auto [place, from_copy] = pending.back();
    pending.pop_back();

    const bool is_with_other_owner = stays_with_owner(place) && !own.contains(place.unit);
    const bool is_copied = from_copy && (is_with_other_owner || may_copy(place.unit));
    if (!seen.emplace(place, is_copied).second) continue;

    if (is_state(place)) (is_copied ? reach.state : reach.called_state).push_back(place);

    // Called code may name the owners' own state. If that is copied anyway, the walk has it from their entries.
    const bool is_walked_as_entry = stays_with_owner(place) && !is_copied && may_copy(place.unit);
    if (is_with_other_owner || is_walked_as_entry) continue;

    (is_copied ? reach.copied : reach.called).push_back(place);
    add(named_by(place), is_copied);
    const bool has_numbers = at(place).touches_pointers && plan_.islands[island_of_[place.unit]].numbers_functions;
    if (has_numbers && has_added_targets.insert(is_copied).second) add(plan_.pointer_targets, is_copied);
    if (!is_copied && called_units.insert(place.unit).second) add(imported_by(place.unit), false);
  }

  for (std::vector<Place>* places : {&reach.copied, &reach.called, &reach.state}) std::ranges::sort(*places);
  sort_unique(reach.followers);
  if (has_added_targets.contains(true)) reach.pointer_targets = plan_.pointer_targets;
  return reach;
}

}  // namespace autordc::plan
