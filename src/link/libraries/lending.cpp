#include "autordc/link/libraries/lending.hpp"

#include "autordc/advice/note.hpp"
#include "autordc/binary/symbol_names.hpp"
#include "autordc/link/inputs/full_twins.hpp"
#include "autordc/link/libraries/by_hand.hpp"
#include "autordc/link/libraries/lent_code.hpp"
#include "autordc/link/libraries/offers.hpp"
#include "autordc/link/libraries/pointer_refusals.hpp"
#include "autordc/support/log.hpp"
#include "autordc/support/message.hpp"
#include "autordc/toolkit/device_messages.hpp"

namespace autordc {
namespace {

using plan::Place;

// A library that lends by default must still link where there is no toolkit.
void ask_for_twins(LinkContext& context, const std::set<size_t>& units) {
  try {
    std::ignore = context.toolkit();
    context.plan.wanted_twins.assign(units.begin(), units.end());
  } catch (const Error& error) {
    for (const size_t unit : units) context.units[unit].twin_error = error.what();
  }
}

class LendingPlanner {
 public:
  LendingPlanner(LinkContext& context, Offers offers)
      : context_(context), offers_(std::move(offers)), graph_(context) {}

  bool run() {
    add_offers();
    if (context_.overrides.numbers_functions) add_own_targets();
    if (context_.overrides.numbers_functions || !roots_.exported.empty()) add_passed_on_targets();
    if (get_what_is_missing()) return true;

    graph_.spread_obstacles();
    leave_out_obstructed(roots_.exported);
    leave_out_obstructed(roots_.targets);
    if (!roots_.exported.empty() && replace_dlink_left_to_driver(context_)) return true;
    if (make_variables_findable() || offer_targets_to_own_kernels()) return true;

    describe_lent_code(context_, graph_, roots_);
    return false;
  }

 private:
  void add_offers() {
    for (const auto& [unit, names] : offers_) {
      const std::vector<DeviceSymbol>& symbols = context_.units[unit].best_known().symbols;
      for (uint32_t index = 0; index < symbols.size(); ++index) {
        const DeviceSymbol& symbol = symbols[index];
        if (names.contains(symbol.name) && !graph_.is_kept_apart(symbol))
          roots_.exported.insert(graph_.add({unit, index}));
      }
    }
  }

  // An import stands for its definition.
  void add_target(Place place) {
    const size_t node = graph_.add(place);
    if (graph_.nodes()[node].obstacle || graph_.symbol(place).is_defined()) roots_.targets.insert(node);
    if (!roots_.targets.contains(node)) roots_.targets.insert(graph_.edges()[node].begin(), graph_.edges()[node].end());
  }

  void add_addresses_taken_by(Place user) {
    const DeviceSymbol& symbol = graph_.symbol(user);
    const FilePtxFacts& facts = ptx_facts_of(context_, graph_, user.unit);
    if (!symbol.touches_pointers || !facts.contains(symbol.name)) return;
    for (const uint32_t used : symbol.uses) {
      if (std::ranges::binary_search(facts.at(symbol.name).addresses_taken, graph_.symbol({user.unit, used}).name))
        add_target({user.unit, used});
    }
  }

  // A pointer may mean a function whose address the library takes, or one whose address a borrower can take.
  void add_own_targets() {
    for (const size_t node : roots_.exported) {
      const LentGraph::Node& own = graph_.nodes()[node];
      if (!own.obstacle && graph_.symbol(own.place).kind == SymbolKind::Function) roots_.named_targets.insert(node);
    }

    for (const size_t unit : context_.plan.numbered) {
      const Record* record = context_.plan.modes[unit] >= plan::Mode::Promoted && graph_.ask_for_code(unit)
                                 ? graph_.record_of(unit)
                                 : nullptr;
      if (record == nullptr || context_.units[unit].build == plan::Build::DeviceRuntime) continue;
      for (uint32_t index = 0; index < record->twin->summary.symbols.size(); ++index)
        add_addresses_taken_by({unit, index});
    }

    // The graph grows meanwhile.
    size_t node = 0;
    while (node < graph_.nodes().size()) {
      const LentGraph::Node own = graph_.nodes()[node++];
      if (!own.obstacle && !context_.units[own.place.unit].origin) add_addresses_taken_by(own.place);
    }
  }

  // A borrower may get the objects of a library that it does not link.
  void add_passed_on_targets() {
    for (size_t unit = 0; unit < context_.units.size(); ++unit) {
      if (!context_.units[unit].origin) continue;
      for (const auto& [symbol, prototype] : context_.units[unit].pointer_targets) add_target({unit, symbol});
    }
  }

  bool get_what_is_missing() {
    const LentGraph::Needs& needs = graph_.needs();
    if (!needs.twins.empty()) {
      ask_for_twins(context_, needs.twins);
      return true;
    }
    if (needs.has_missing_symbol && context_.search == Search::LinkedObjects) {
      context_.search = Search::AllObjects;
      return true;
    }

    std::set<size_t> without_ir;
    for (const LentGraph::Node& node : graph_.nodes()) {
      // Its obstacle may be just that it lacks PTX.
      const plan::Unit& unit = context_.units[node.place.unit];
      if (unit.record && unit.record->full_twin && may_be_given_away(context_, unit))
        without_ir.insert(node.place.unit);
    }
    for (const size_t unit : without_ir) take_full_twin(context_, unit);

    context_.overrides.copies_made_one.insert(needs.copies_made_one.begin(), needs.copies_made_one.end());
    return !without_ir.empty() || !needs.copies_made_one.empty();
  }

  void leave_out_obstructed(std::set<size_t>& roots) {
    std::erase_if(roots, [this](size_t index) {
      const LentGraph::Node& node = graph_.nodes()[index];
      if (!node.obstacle) return false;
      const plan::Unit& unit = context_.units[node.place.unit];
      context_.lent.left_out[*node.obstacle].push_back(
          name_in_source(unit.best_known().symbols[node.place.symbol].name));
      roots_.named_targets.erase(index);
      return true;
    });
  }

  // Each variable must be in the link, and in a module that has a shadow for it.
  bool make_variables_findable() {
    bool has_changed = false;
    for (const size_t index : roots_.reached(graph_)) {
      const LentGraph::Node& node = graph_.nodes()[index];
      plan::Unit& unit = context_.units[node.place.unit];
      if (node.home != index || unit.origin) continue;

      const std::string& name = graph_.symbol(node.place).name;
      if (!context_.selection->is_linked(unit.object)) {
        context_.added_members.push_back(unit.object);
        context_.selection->take({unit.object});
        has_changed = true;
      } else if (unit.users_dlink && (!node.name_in_object || !is_in_users_dlink(context_, unit, name))) {
        replace_users_dlink(context_, *unit.users_dlink);
        has_changed = true;
      } else if (!node.name_in_object && !unit.is_kept(graph_.symbol(node.place))) {
        unit.kept_variables.insert(std::ranges::lower_bound(unit.kept_variables, name), name);
        has_changed = true;
      }
    }
    return has_changed;
  }

  bool offer_targets_to_own_kernels() {
    std::map<size_t, std::map<uint32_t, std::string>> by_unit;
    for (const std::set<size_t>* targets : {&roots_.targets, &roots_.named_targets}) {
      for (const size_t node : *targets) {
        const Place place = graph_.nodes()[node].place;
        if (auto prototype = prototype_of(context_, graph_, place)) by_unit[place.unit][place.symbol] = *prototype;
      }
    }

    bool has_changed = false;
    for (size_t index = 0; index < context_.units.size(); ++index) {
      plan::Unit& unit = context_.units[index];
      if (!unit.origin) has_changed |= std::exchange(unit.pointer_targets, by_unit[index]) != by_unit[index];
    }
    return has_changed;
  }

  LinkContext& context_;
  Offers offers_;
  LentGraph graph_;
  LentRoots roots_;
};

}  // namespace

bool plan_lending(LinkContext& context) {
  if (!context.command.shared || context.settings().shared == SharedSetting::Off) return false;
  Offers offers = find_offers(context);
  if (offers.empty() && context.settings().shared != SharedSetting::On) return false;

  const auto has_versions = [](const LinkerScript& script) {
    return count_word(script.text, "VERSION") > 0 && contains(script.text, "local");
  };
  if (const auto script = std::ranges::find_if(context.inputs.scripts(), has_versions);
      script != context.inputs.scripts().end()) {
    context.lent.left_out[fmt::format("the VERSION command in {} would hide its stamps; --version-script does not",
                                      script->path)] = {"anything"};
    return false;
  }
  return LendingPlanner(context, std::move(offers)).run();
}

bool give_up_numbers(LinkContext& context) {
  const std::optional<Refusal> cause = context.overrides.numbers_functions ? find_raw_pointers(context) : std::nullopt;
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
  for (const LentSymbol& lent : logging() ? context.lent.lending.symbols : std::vector<LentSymbol>()) {
    const Summary& twin = context.lent.lending.files[lent.file].record.twin->summary;
    if (lent.is_exported) log("{} lends {}", context.command.output, demangle(twin.symbols[lent.symbol].name));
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
