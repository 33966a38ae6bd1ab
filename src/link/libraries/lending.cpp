#include "autordc/link/libraries/lending.hpp"

#include "autordc/advice/note.hpp"
#include "autordc/binary/symbol_names.hpp"
#include "autordc/link/inputs/full_twins.hpp"
#include "autordc/link/libraries/borrowing.hpp"
#include "autordc/link/libraries/by_hand.hpp"
#include "autordc/link/libraries/offers.hpp"
#include "autordc/link/libraries/refusals.hpp"
#include "autordc/link/libraries/stamps.hpp"
#include "autordc/support/log.hpp"
#include "autordc/support/message.hpp"
#include "autordc/toolkit/device_messages.hpp"

namespace autordc {
namespace {

using plan::Place;

const DeviceSymbol& best_known_at(const LinkContext& context, Place place) {
  return context.units[place.unit].best_known().symbols[place.symbol];
}

// An import stands for its definition.
void add_pointer_target(LentGraph& graph, Place place) {
  const size_t node = graph.add(place);
  if (graph.nodes()[node].obstacle || graph.symbol(place).is_defined()) {
    graph.nodes()[node].is_target = true;
    return;
  }
  for (const size_t definition : graph.edges()[node]) graph.nodes()[definition].is_target = true;
}

void add_addresses_taken_by(LentGraph& graph, Place user) {
  const PtxFacts* facts = ptx_facts_of(graph, user);
  if (facts == nullptr || !graph.symbol(user).touches_pointers) return;
  for (const uint32_t used : graph.symbol(user).uses) {
    const Place function{user.unit, used};
    if (std::ranges::binary_search(facts->addresses_taken, graph.symbol(function).name))
      add_pointer_target(graph, function);
  }
}

void add_own_targets(const LinkContext& context, LentGraph& graph) {
  for (const size_t unit : context.plan.numbered) {
    if (context.plan.modes[unit] < plan::Mode::Promoted || !graph.ask_for_code(unit)) continue;
    const Record* record = graph.record_of(unit);
    if (record == nullptr || context.units[unit].build == plan::Build::DeviceRuntime) continue;
    for (uint32_t index = 0; index < record->twin->summary.symbols.size(); ++index)
      add_addresses_taken_by(graph, {unit, index});
  }

  // The graph grows meanwhile.
  for (size_t node = 0; node < graph.nodes().size(); ++node) {
    if (graph.nodes()[node].obstacle || graph.unit_of(node).origin) continue;
    add_addresses_taken_by(graph, graph.nodes()[node].place);
  }
}

// A borrower may get the objects of a library that it does not link.
void add_passed_on_targets(const LinkContext& context, LentGraph& graph) {
  for (size_t unit = 0; unit < context.units.size(); ++unit) {
    if (!context.units[unit].origin) continue;
    for (const auto& [symbol, prototype] : context.units[unit].pointer_targets)
      add_pointer_target(graph, {unit, symbol});
  }
}

bool get_what_is_missing(LinkContext& context, LentGraph& graph) {
  const LentGraph::Needs& needs = graph.needs();
  if (!needs.twins.empty()) {
    // A library that lends by default must still link where there is no toolkit.
    try {
      std::ignore = context.toolkit();
      context.plan.wanted_twins.assign(needs.twins.begin(), needs.twins.end());
    } catch (const Error& error) {
      for (const size_t unit : needs.twins) context.units[unit].twin_error = error.what();
    }
    return true;
  }
  if (needs.has_missing_symbol && context.search == Search::LinkedObjects) {
    context.search = Search::AllObjects;
    return true;
  }

  std::set<size_t> without_ir;
  for (const LentGraph::Node& node : graph.nodes()) {
    // Its obstacle may be just that it lacks PTX.
    const plan::Unit& unit = context.units[node.place.unit];
    if (unit.record && unit.record->full_twin && may_be_given_away(context, unit)) without_ir.insert(node.place.unit);
  }
  for (const size_t unit : without_ir) take_full_twin(context, unit);

  context.overrides.copies_made_one.insert(needs.copies_made_one.begin(), needs.copies_made_one.end());
  return !without_ir.empty() || !needs.copies_made_one.empty();
}

void leave_out_obstructed(LinkContext& context, LentGraph& graph) {
  graph.spread_obstacles();
  for (LentGraph::Node& node : graph.nodes()) {
    if (!node.obstacle || !(node.is_exported || node.is_target)) continue;
    context.lent.left_out[*node.obstacle].push_back(name_in_source(best_known_at(context, node.place).name));
    node.is_exported = false;
    node.is_target = false;
  }
}

// Each variable must be in the link, and in a module that has a shadow for it.
bool make_variables_findable(LinkContext& context, LentGraph& graph) {
  bool has_changed = false;
  for (const size_t index : graph.lent_nodes()) {
    const LentGraph::Node& node = graph.nodes()[index];
    plan::Unit& unit = context.units[node.place.unit];
    if (node.home != index || unit.origin) continue;

    const DeviceSymbol& variable = graph.symbol(node.place);
    if (!context.selection->is_linked(unit.object)) {
      context.added_members.push_back(unit.object);
      context.selection->take({unit.object});
      has_changed = true;
    } else if (unit.users_dlink && (!node.name_in_object || !is_in_users_dlink(context, unit, variable.name))) {
      replace_users_dlink(context, *unit.users_dlink);
      has_changed = true;
    } else if (!node.name_in_object && !unit.is_kept(variable)) {
      unit.kept_variables.insert(std::ranges::lower_bound(unit.kept_variables, variable.name), variable.name);
      has_changed = true;
    }
  }
  return has_changed;
}

// A pointer may mean a function whose address the library takes, or one whose address a borrower can take.
bool offer_targets_to_own_kernels(LinkContext& context, LentGraph& graph) {
  std::map<size_t, std::map<uint32_t, std::string>> by_unit;
  for (const LentGraph::Node& node : graph.nodes()) {
    const bool is_exported_function = node.is_exported && graph.symbol(node.place).kind == SymbolKind::Function;
    if (!node.is_target && !(is_exported_function && context.overrides.numbers_functions)) continue;
    if (const PtxFacts* facts = ptx_facts_of(graph, node.place))
      by_unit[node.place.unit][node.place.symbol] = facts->prototype;
  }

  bool has_changed = false;
  for (size_t index = 0; index < context.units.size(); ++index) {
    plan::Unit& unit = context.units[index];
    if (unit.origin || unit.pointer_targets == by_unit[index]) continue;
    unit.pointer_targets = by_unit[index];
    has_changed = true;
  }
  return has_changed;
}

}  // namespace

bool plan_lending(LinkContext& context) {
  if (!context.command.shared || context.settings().shared == SharedSetting::Off) return false;
  const std::vector<Place> offers = find_offers(context);
  if (offers.empty() && context.settings().shared != SharedSetting::On) return false;

  for (const LinkerScript& script : context.inputs.scripts()) {
    if (count_word(script.text, "VERSION") == 0 || !contains(script.text, "local")) continue;
    const std::string why =
        fmt::format("the VERSION command in {} would hide its stamps; --version-script does not", script.path);
    context.lent.left_out[why] = {"anything"};
    return false;
  }

  LentGraph graph(context);
  for (const Place offer : offers) {
    if (graph.is_kept_apart(best_known_at(context, offer))) continue;
    const size_t node = graph.add(offer);
    graph.nodes()[node].is_exported = true;
  }
  const auto exports_any = [&graph] { return std::ranges::any_of(graph.nodes(), &LentGraph::Node::is_exported); };
  if (context.overrides.numbers_functions) add_own_targets(context, graph);
  if (context.overrides.numbers_functions || exports_any()) add_passed_on_targets(context, graph);
  if (get_what_is_missing(context, graph)) return true;

  leave_out_obstructed(context, graph);
  if (exports_any() && replace_dlink_left_to_driver(context)) return true;
  if (make_variables_findable(context, graph) || offer_targets_to_own_kernels(context, graph)) return true;
  describe_lent_code(graph, context.lent);
  return false;
}

bool give_up_numbers(LinkContext& context) {
  if (!context.overrides.numbers_functions) return false;
  const std::optional<Refusal> cause = find_raw_pointers(context);
  if (!cause) return false;

  say(Severity::Warning, fmt::format("the function pointers and virtual objects of {} will not work outside it\n{}",
                                     context.command.output, cause->text));
  context.overrides.numbers_functions = false;
  for (plan::Unit& unit : context.units) {
    if (!unit.origin) unit.pointer_targets.clear();
  }
  return true;
}

bool give_up_lending(LinkContext& context, const BuiltModule& failed) {
  const std::vector<size_t>& owners = failed.job.module.owners;
  const auto has_changed_for_lending = [&context](size_t index) {
    const plan::Unit& unit = context.units[index];
    return !unit.kept_variables.empty() || unit.replaced_dlink || !context.overrides.copies_made_one.empty();
  };
  if (!context.command.shared || std::ranges::none_of(owners, has_changed_for_lending)) return false;

  const std::string why =
      fmt::format("a module that keeps its variables fails\n{}", trim(with_names_demangled(failed.failure->errors)));
  bool is_news = false;
  for (const size_t unit : owners) is_news |= context.overrides.not_lent.try_emplace(unit, why).second;
  if (!is_news) return false;

  context.overrides.copies_made_one.clear();
  for (const size_t unit : owners) context.units[unit].kept_variables.clear();
  for (plan::Unit& unit : context.units) unit.replaced_dlink.reset();
  return true;
}

// By default only a failure is news. The rest is told by the link that misses the symbol, which sends the user here.
void report_lending(const LinkContext& context) {
  const Lending& lending = context.lent.lending;
  for (const LentSymbol& lent : lending.symbols) {
    if (logging() && lent.is_exported)
      log("{} lends {}", context.command.output, demangle(stored_symbol(lending, lent).name));
  }

  for (auto [why, names] : context.lent.left_out) {
    sort_unique(names);
    const std::string text =
        fmt::format("{} does not lend {}, as {}", context.command.output, advice::some_of(names, 3), why);
    const bool is_failure = contains(why, "\n");
    if (is_failure || context.settings().shared == SharedSetting::On) {
      say(Severity::Note, text);
    } else {
      log("{}", text);
    }
  }
}

}  // namespace autordc
