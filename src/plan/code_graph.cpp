#include "autordc/plan/code_graph.hpp"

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
    const std::string_view name = at(place).name;
    if (const Place* defined = find_in(shared_variables, name)) providers_[{place.unit, name}] = {*defined};
  }
}

bool CodeGraph::is_state(Place place) const {
  const DeviceSymbol& symbol = at(place);
  if (stays_with_owner(place)) return true;
  if (symbol.kind == SymbolKind::Kernel) return units_[place.unit].origin.has_value();
  return symbol.kind == SymbolKind::Variable && !is_class_data(symbol.name);
}

std::optional<Place> CodeGraph::in_library(Place place) const {
  if (units_[place.unit].is_library_variable(place.symbol)) return place;
  if (!is_made_one(place)) return std::nullopt;

  for (const size_t unit : island_of(place.unit).members) {
    if (!units_[unit].origin) continue;
    const uint32_t* index = find_in(indices_.at(unit), at(place).name);
    if (index && units_[unit].is_library_variable(*index) && units_[unit].origin->lent.contains(*index))
      return Place{unit, *index};
  }
  return std::nullopt;
}

// A symbol stands for itself if it is a definition, and for the providers that the plan chose for it.
std::vector<Place> CodeGraph::definitions_of(size_t unit, const std::vector<uint32_t>& symbols) const {
  std::vector<Place> places;
  for (const uint32_t index : symbols) {
    const DeviceSymbol& symbol = at({unit, index});
    if (symbol.is_defined() || defined_nowhere_.contains({island_of_[unit], symbol.name}))
      places.push_back({unit, index});

    if (symbol.is_defined() && !symbol.is_also_imported && symbol.kind != SymbolKind::Literal) continue;
    if (const auto* providers = find_in(providers_, std::pair(unit, std::string_view(symbol.name))))
      append(places, *providers);
  }
  return places;
}

bool CodeGraph::is_made_one(Place place) const {
  return std::ranges::binary_search(island_of(place.unit).copies_made_one, at(place).name);
}

// A header may put a table or a __constant__ buffer in every file, and a module has only 64 KB of constants. The only
// definition of an external variable stays, as the driver's API can reach it by name.
bool CodeGraph::is_left_out(Place place) const {
  const DeviceSymbol& symbol = at(place);
  if (!symbol.is_from_header || symbol.bytes < kLargeVariableBytes || !symbol.is_unused()) return false;
  if (imported_.contains(place)) return false;
  return symbol.linkage != Linkage::Strong || std::ranges::binary_search(island_of(place.unit).duplicates, symbol.name);
}

const Strings& CodeGraph::dropped_kernels(size_t unit) const {
  static const Strings none;
  const auto found = overrides_.dropped_kernels.find(unit);
  return found == overrides_.dropped_kernels.end() ? none : found->second;
}

std::optional<Place> CodeGraph::own_copy(size_t owner, Place variable) const {
  if (variable.unit == owner || !follows_kernel(at(variable), units_[variable.unit])) return std::nullopt;
  if (imported_.contains(variable) || is_made_one(variable)) return std::nullopt;

  const std::optional<uint32_t> own = find_own_copy(*units_[owner].code(), at(variable));
  return own ? std::optional(Place{owner, *own}) : std::nullopt;
}

std::vector<Place> CodeGraph::entries(size_t unit) const {
  const Unit& code = units_[unit];
  std::vector<uint32_t> own;
  for (uint32_t index = 0; index < symbols_of(unit).size(); ++index) {
    const DeviceSymbol& symbol = at({unit, index});
    const bool is_entry = code.is_entry(symbol) && (code.build == Build::ByHand || !is_left_out({unit, index}));
    if (is_entry && !std::ranges::binary_search(dropped_kernels(unit), symbol.name)) own.push_back(index);
  }
  std::vector<Place> places = definitions_of(unit, own);

  // A promoted file's host code registers its extern variables, even those that only it uses.
  for (const DeviceSymbol& symbol : code.own().symbols) {
    if (code.build != Build::WholeProgram || symbol.is_defined()) continue;
    const std::string_view name = code.own_names.contains(symbol.name) ? code.own_names.at(symbol.name) : symbol.name;
    if (const auto* providers = find_in(providers_, std::pair(unit, name))) {
      append(places, *providers);
    } else if (const uint32_t* index = find_in(indices_.at(unit), name)) {
      append(places, definitions_of(unit, {*index}));
    }
  }
  return places;
}

// Someone else's machine code does not tell which of its functions has which import.
std::vector<Place> CodeGraph::imported_by(size_t unit) const {
  if (units_[unit].build < Build::ByHand && !overrides_.keeps_dead_code.contains(unit)) return {};

  std::vector<Place> places;
  const auto end = providers_.lower_bound({unit + 1, {}});
  for (auto found = providers_.lower_bound({unit, {}}); found != end; ++found) append(places, found->second);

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
      const std::optional<Place> instead = may_follow ? own_copy(with_kernels[0], place) : std::nullopt;
      if (instead) reach.redirects.push_back({at(place).name, at(*instead).name});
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

    std::vector<Place>& code = is_copied ? reach.copied : reach.called;
    std::vector<Place>& state = is_copied ? reach.state : reach.called_state;
    if (is_state(place)) state.push_back(place);

    // Called code may name the owners' own state. If that is copied anyway, the walk has it from their entries.
    const bool is_walked_as_entry = stays_with_owner(place) && !is_copied && may_copy(place.unit);
    if (is_with_other_owner || is_walked_as_entry) continue;

    code.push_back(place);
    add(named_by(place), is_copied);
    const bool has_numbers = at(place).touches_pointers && island_of(place.unit).numbers_functions;
    if (has_numbers && has_added_targets.insert(is_copied).second) add(plan_.pointer_targets, is_copied);
    if (!is_copied && called_units.insert(place.unit).second) add(imported_by(place.unit), false);
  }

  for (std::vector<Place>* places : {&reach.copied, &reach.called, &reach.state}) std::ranges::sort(*places);
  sort_unique(reach.redirects);
  if (has_added_targets.contains(true)) reach.pointer_targets = plan_.pointer_targets;
  return reach;
}

}  // namespace autordc::plan
