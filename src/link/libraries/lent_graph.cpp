#include "autordc/link/libraries/lent_graph.hpp"

#include "autordc/binary/symbol_names.hpp"
#include "autordc/link/libraries/by_hand.hpp"
#include "autordc/link/libraries/offers.hpp"
#include "autordc/support/hash.hpp"

namespace autordc {
namespace {

using plan::Place;

bool is_lent_state(const DeviceSymbol& symbol) { return holds_state(symbol) && symbol.is_defined(); }

bool has_image(std::string_view fatbin, fatbin::Kind kind) {
  return std::ranges::count(fatbin::images(fatbin), kind, &fatbin::Image::kind) > 0;
}

std::optional<Record> record_with_twin(const plan::Unit& unit) {
  std::optional<Record> record = unit.record ? unit.record : record_from_fatbin(unit);
  if (!record) return std::nullopt;

  if (unit.twin() != nullptr) {
    record->twin = *unit.twin();
  } else {
    record->twin = Twin{record->summary, digest_of(unit.fatbins[0]), Blob::view_of(unit.fatbins[0])};
  }
  if (unit.origin) return record;

  // Each borrower's copy of a constant would have another address.
  for (DeviceSymbol& symbol : record->twin->summary.symbols) {
    if (symbol.is_named_constant && symbol.device_use == DeviceUse::Exposes) symbol.kind = SymbolKind::Variable;
  }
  return record;
}

// By its name in the file's relocatable code, the name under which the object registers each variable.
std::map<std::string, std::string> registered_names(const plan::Unit& unit, const Record& record) {
  std::map<std::string, std::string> names;
  for (const DeviceSymbol& symbol : record.summary.symbols) {
    if (!symbol.registered || !symbol.is_defined() || symbol.is_code()) continue;
    Strings in_code{symbol.name};
    if (!record.relocatable) in_code = relocatable_names(symbol.name, record.summary.id, record.twin->summary.id);
    for (const std::string& name : in_code)
      names[unit.own_names.contains(name) ? unit.own_names.at(name) : name] = symbol.name;
  }
  return names;
}

}  // namespace

bool holds_state(const DeviceSymbol& symbol) {
  return symbol.kind == SymbolKind::Variable && !is_class_data(symbol.name);
}

LentGraph::LentGraph(const LinkContext& context)
    : context_(context), definitions_(context.units, context.plan.modes), island_of_(context.units.size()) {
  for (size_t island = 0; island < context.plan.islands.size(); ++island) {
    for (const size_t unit : context.plan.islands[island].members) island_of_[unit] = island;
  }

  for (size_t index = 0; index < context.units.size(); ++index) {
    const plan::Unit& unit = context.units[index];
    for (uint32_t symbol = 0; unit.is_linked && symbol < unit.own().symbols.size(); ++symbol) {
      const DeviceSymbol& own = unit.own().symbols[symbol];
      if (own.is_provided() && own.is_copy(unit.forbids_rdc_macro())) copies_[own.name].push_back({index, symbol});
    }
  }
}

const Record* LentGraph::record_of(size_t unit) {
  const auto [known, is_new] = records_.try_emplace(unit);
  if (is_new) known->second = record_with_twin(context_.units[unit]);
  return known->second ? &*known->second : nullptr;
}

bool LentGraph::ask_for_code(size_t unit) {
  if (context_.units[unit].code() != nullptr) return true;
  if (!context_.units[unit].twin_error) needs_.twins.insert(unit);
  return false;
}

size_t LentGraph::node_of(Place place) {
  const auto [known, is_new] = indices_.try_emplace(place, nodes_.size());
  if (is_new) nodes_.push_back({place});
  edges_.resize(nodes_.size());
  return known->second;
}

size_t LentGraph::add_edge(size_t from, Place to) {
  const size_t next = node_of(to);
  edges_[from].push_back(next);
  return next;
}

size_t LentGraph::add(Place place) {
  const size_t node = node_of(place);
  while (visited_ < nodes_.size()) visit(visited_++);
  return node;
}

std::optional<std::string> LentGraph::obstacle_in_file(Place place) {
  const plan::Unit& unit = context_.units[place.unit];
  if (!ask_for_code(place.unit)) return fmt::format("{} has no twin\n{}", unit.name, unit.twin_error.value_or(""));
  if (!may_be_given_away(context_, unit)) return fmt::format("{} ships no PTX", unit.name);
  if (record_of(place.unit) == nullptr) return fmt::format("{} holds only IR, or several files", unit.name);

  const DeviceSymbol& own = symbol(place);
  if (own.declares_state) return fmt::format("inline PTX in {} declares a variable", unit.name);
  if (own.shows_string && own.kind == SymbolKind::Function) {
    return demangle(own.name) +
           " hands on a constant pointer to a string, whose address a copy would change; an array of char can be lent";
  }

  const Twin& twin = *record_of(place.unit)->twin;
  const bool is_machine_code = own.is_code() && !has_image(twin.fatbin.bytes(), fatbin::Kind::Ptx);
  if (is_machine_code && std::ranges::any_of(twin.summary.symbols, holds_state))
    return fmt::format("{} has variables, and no PTX in which a borrower could reach them", unit.name);
  return std::nullopt;
}

void LentGraph::visit(size_t node) {
  const Place place = nodes_[node].place;
  nodes_[node].obstacle = obstacle_in_file(place);
  if (nodes_[node].obstacle) return;

  const DeviceSymbol& own = symbol(place);
  if (!own.is_defined() || own.is_also_imported) follow_import(node);
  if (is_lent_state(own)) find_home(node);
  if (is_lent_state(own) && own.is_mutable) return;
  for (const uint32_t used : own.uses) add_edge(node, {place.unit, used});

  // nvlink wants every import of code that is linked as it was compiled.
  const Record& record = *record_of(place.unit);
  if (!own.is_code() || !own.is_defined() || record.options.is_assembled_at_link()) return;
  for (uint32_t index = 0; index < record.twin->summary.symbols.size(); ++index) {
    if (!record.twin->summary.symbols[index].is_defined()) add_edge(node, {place.unit, index});
  }
}

// What nothing here provides is left to the borrower's link, unless the library's kernels have a copy of their own.
void LentGraph::follow_import(size_t node) {
  const DeviceSymbol& import = symbol_of(node);
  const std::vector<Place> providers = definitions_.choose(import.name, nodes_[node].place.unit);
  for (const Place provider : providers) {
    if (context_.units[provider.unit].build != plan::Build::DeviceRuntime) add_edge(node, provider);
  }
  if (!providers.empty() || import.is_defined()) return;

  needs_.has_missing_symbol |= !may_be_supplied_by_toolkit(import.name);
  if (std::ranges::count(context_.plan.variables_defined_nowhere, import.name, &plan::Need::symbol) > 0)
    nodes_[node].obstacle = fmt::format("nothing defines the extern variable {}", demangle(import.name));
}

// The island in which the link has made the copy one with others.
std::optional<size_t> LentGraph::island_that_unites(Place copy, std::string_view name) const {
  const std::optional<size_t> island = island_of_[copy.unit];
  if (island && std::ranges::binary_search(context_.plan.islands[*island].copies_made_one, name)) return island;
  return std::nullopt;
}

// Another library's copy counts only where this link has made it one with those here.
std::vector<Place> LentGraph::copies_in_use(const DeviceSymbol& variable) const {
  const std::vector<Place>* copies = find_in(copies_, variable.name);
  if (!variable.is_provided() || copies == nullptr) return {};

  std::vector<Place> own;
  std::optional<Place> in_library;
  for (const Place copy : *copies) {
    const plan::Unit& unit = context_.units[copy.unit];
    if (unit.own().symbols[copy.symbol].header != variable.header) continue;
    if (!unit.origin) own.push_back(copy);
    if (unit.origin && !in_library) in_library = copy;
  }
  if (!in_library) return own;

  const std::optional<size_t> island = island_that_unites(*in_library, variable.name);
  for (const Place copy : own) {
    if (!island || island_that_unites(copy, variable.name) != island) return own;
  }
  return {*in_library};
}

bool LentGraph::is_kept_apart(const DeviceSymbol& variable) const {
  std::set<std::pair<std::string_view, size_t>> instances;
  for (const Place copy : copies_in_use(variable)) {
    const plan::Unit& unit = context_.units[copy.unit];
    if (const std::optional<size_t> island = island_that_unites(copy, variable.name)) {
      instances.emplace("island", *island);
    } else if (unit.is_relocatable_by_user()) {
      instances.emplace("device link", unit.users_dlink.value_or(SIZE_MAX));
    } else {
      instances.emplace("file", copy.unit);
    }
  }
  return instances.size() > 1;
}

// A static link would make them one once the function is borrowed. Here that happens whether or not it ever is, so by
// default it must not change a library that plain nvcc builds correctly.
void LentGraph::ask_to_make_one(size_t node) {
  const DeviceSymbol& variable = symbol_of(node);
  size_t standing_alone = 0;
  bool can_be_joined = !context_.overrides.copies_made_one.contains(variable.name);
  for (const Place copy : copies_in_use(variable)) {
    const plan::Unit& unit = context_.units[copy.unit];
    if (unit.is_plain() && unit.own().symbols[copy.symbol].copy_use == CopyUse::StandsAlone) ++standing_alone;
    can_be_joined &= ask_for_code(copy.unit) && !unit.is_merged && !context_.overrides.not_lent.contains(copy.unit);
  }

  for (const Place copy : definitions_.of(variable.name)) {
    const uint64_t bytes = definitions_.at(copy).bytes;
    can_be_joined &= bytes == 0 || bytes == variable.bytes;
  }
  if (can_be_joined && (standing_alone < 2 || context_.settings().shared == SharedSetting::On))
    needs_.copies_made_one.insert(variable.name);
  nodes_[node].obstacle = fmt::format("several files each have their own {}", name_in_source(variable.name));
}

void LentGraph::find_home(size_t node) {
  const plan::Unit& unit = unit_of(node);
  const DeviceSymbol& variable = symbol_of(node);
  const bool is_frameworks = unit.forbids_rdc_macro() && variable.linkage == Linkage::Strong;
  if (is_frameworks || unit.origin) return judge_home(node);
  if (is_kept_apart(variable)) return ask_to_make_one(node);

  const std::vector<Place> copies = copies_in_use(variable);
  if (copies.empty() || copies[0].unit == nodes_[node].place.unit) return judge_home(node);
  const std::span<const Place> definitions = definitions_.of(variable.name);
  const auto home = std::ranges::find(definitions, copies[0].unit, &Place::unit);
  if (home == definitions.end()) return judge_home(node);

  // A constant whose address that file lets nobody see stays a copy there.
  if (!obstacle_in_file(*home) && !is_lent_state(symbol(*home))) return judge_home(node);
  const size_t next = add_edge(node, *home);
  nodes_[node].home = next;
}

void LentGraph::judge_home(size_t node) {
  Node& home = nodes_[node];
  const plan::Unit& unit = unit_of(node);
  const std::string& name = symbol_of(node).name;
  home.home = node;
  if (unit.origin) {
    if (!unit.origin->lent.contains(home.place.symbol))
      home.obstacle = fmt::format("{} does not lend {}", unit.name, name_in_source(name));
    return;
  }

  const auto [names, is_new] = names_in_objects_.try_emplace(home.place.unit);
  if (is_new) names->second = registered_names(unit, *record_of(home.place.unit));
  if (is_new && (unit.is_merged || is_slim_lto_object(unit.object_bytes))) unchangeable_.insert(home.place.unit);
  if (names->second.contains(name)) home.name_in_object = names->second.at(name);

  const bool needs_module = !home.name_in_object || (unit.users_dlink && !is_in_users_dlink(context_, unit, name));
  const bool needs_new_dlink = needs_module && unit.build == plan::Build::ByHand;
  if (const std::string* why = find_in(context_.overrides.not_lent, home.place.unit)) {
    home.obstacle = *why;
  } else if (unchangeable_.contains(home.place.unit)) {
    home.obstacle =
        fmt::format("the object of {} cannot be changed, as it is merged with others or holds only IR", unit.name);
  } else if (needs_new_dlink && (unit.is_finished || has_image(unit.fatbins[0], fatbin::Kind::LtoIr))) {
    home.obstacle = fmt::format("the device link of {} does not keep {}", unit.name, name_in_source(name));
  }
}

std::set<size_t> LentGraph::lent_nodes() const {
  std::vector<size_t> roots;
  for (size_t node = 0; node < nodes_.size(); ++node) {
    if (nodes_[node].is_exported || nodes_[node].is_target) roots.push_back(node);
  }
  return reachable(roots, [this](size_t node) { return edges_[node]; });
}

void LentGraph::spread_obstacles() {
  for (const std::vector<size_t>& component : strong_components(edges_)) {
    std::optional<std::string> obstacle;
    for (const size_t node : component) {
      if (!obstacle) obstacle = nodes_[node].obstacle;
      for (const size_t next : edges_[node]) {
        if (!obstacle) obstacle = nodes_[next].obstacle;
      }
    }
    for (const size_t node : component) nodes_[node].obstacle = obstacle;
  }
}

}  // namespace autordc
