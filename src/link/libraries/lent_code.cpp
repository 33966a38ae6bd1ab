// Turns the graph of what a shared library lends into what it stores, and what its glue must define.
#include "autordc/binary/symbol_names.hpp"
#include "autordc/link/libraries/borrowing.hpp"
#include "autordc/link/libraries/exported.hpp"
#include "autordc/link/libraries/offers.hpp"
#include "autordc/link/libraries/stamps.hpp"
#include "autordc/plan/library_pointers.hpp"

namespace autordc {
namespace {

using plan::Place;

// As the loader knows it, but the same for each version.
std::string library_name(const LinkerCommand& command) {
  const std::string name = fs::path(command.soname.empty() ? command.output : command.soname).filename();
  const size_t version = name.find(".so.");
  return version == std::string::npos ? name : name.substr(0, version) + ".so";
}

// The units of which the library's own kernels and variables reach relocatable code that handles pointers.
std::set<size_t> units_with_pointers_in_use(const LinkContext& context) {
  std::vector<Place> pending;
  for (size_t unit = 0; unit < context.units.size(); ++unit) {
    const Summary* code = context.units[unit].code();
    if (code == nullptr || context.plan.modes[unit] < plan::Mode::Promoted) continue;
    for (uint32_t index = 0; index < code->symbols.size(); ++index) {
      if (code->symbols[index].registered && !is_class_data(code->symbols[index].name))
        pending.push_back({unit, index});
    }
  }

  plan::Definitions definitions(context.units, context.plan.modes);
  std::set<Place> seen;
  std::set<size_t> units;
  while (!pending.empty()) {
    const Place place = pending.back();
    pending.pop_back();
    const plan::Unit& unit = context.units[place.unit];
    if (unit.code() == nullptr || unit.build == plan::Build::DeviceRuntime || !seen.insert(place).second) continue;

    // Machine code does not tell which of its functions handle pointers.
    const DeviceSymbol& symbol = definitions.at(place);
    if (symbol.touches_pointers || unit.code()->pointers.has_any_prototype()) units.insert(place.unit);
    if (!symbol.is_defined()) append(pending, definitions.providers_of(symbol.name));
    for (const uint32_t used : symbol.uses) pending.push_back({place.unit, used});
  }
  return units;
}

void add_pointer_facts(PointerFacts& all, const PointerFacts& more) {
  if (!plan::has_function_pointers(more)) return;
  all.knows_classes &= more.knows_classes;
  all.knows_types &= more.knows_types;
  for (const auto list : {&PointerFacts::called_prototypes, &PointerFacts::taken_prototypes,
                          &PointerFacts::vtable_prototypes, &PointerFacts::made_classes, &PointerFacts::called_classes,
                          &PointerFacts::open_prototypes, &PointerFacts::pointer_types})
    append(all.*list, more.*list);
  append(all.targets, more.targets);
}

// Of this library's kernels, and of those of the libraries that it links.
std::vector<LibraryPointers> describe_pointers(const LinkContext& context, const std::string& library) {
  LibraryPointers own{library, context.overrides.numbers_functions};
  own.facts.knows_classes = true;
  own.facts.knows_types = true;
  const std::set<size_t> in_use = units_with_pointers_in_use(context);
  std::map<std::string, LibraryPointers> all;
  for (size_t index = 0; index < context.units.size(); ++index) {
    const plan::Unit& unit = context.units[index];
    if (in_use.contains(index)) {
      add_pointer_facts(own.facts, unit.code()->pointers);
    } else if (unit.is_linked && unit.build == plan::Build::WholeProgram) {
      add_pointer_facts(own.facts, unit.own().pointers);
    }
    if (!unit.origin) continue;
    for (const LibraryPointers& other : unit.origin->pointers) all.try_emplace(other.library, other);
  }
  own.facts.sort();
  if (!own.facts.empty()) all[library] = std::move(own);

  std::vector<LibraryPointers> list;
  for (auto& [name, pointers] : all) list.push_back(std::move(pointers));
  return list;
}

// Without the recipe and the source's folder, which no borrower could use.
LentFile stored_file(const LinkContext& context, const plan::Unit& unit, const Record& record) {
  LentFile file{library_name(context.command), context.overrides.numbers_functions, record.may_need_rdc_macro};
  if (unit.origin) file = {unit.origin->library, unit.origin->numbers_functions, unit.origin->may_need_rdc_macro};
  for (const auto& [in_code, in_module] : unit.own_names) file.changed_names.push_back({in_code, in_module});
  file.record = {.source = fs::path(record.source).filename(),
                 .toolkit_version = record.toolkit_version,
                 .has_rdc_meaning = !unit.is_plain(),
                 .targets = record.targets,
                 .options = record.options,
                 .summary = {record.summary.id, {}, {}},
                 .twin = record.twin,
                 .forbids_rdc_macro = record.forbids_rdc_macro};
  return file;
}

bool can_be_named_by_others(const DeviceSymbol& variable, const plan::Unit& unit) {
  if (variable.linkage == Linkage::Weak) return true;

  // A framework's header gives each file its own, which no other file means.
  const bool is_frameworks = variable.is_from_header && unit.forbids_rdc_macro();
  return variable.linkage == Linkage::Strong && !is_frameworks && !unit.origin;
}

// The nodes of the variables that a borrower may name. Where the link has made a copy here one with another library's,
// only that one is exported, or a borrower would see two.
std::set<size_t> choose_exported_variables(LentGraph& graph, const std::set<size_t>& lent_nodes) {
  std::set<size_t> exported;
  for (const size_t index : lent_nodes) {
    const LentGraph::Node& node = graph.nodes()[index];
    if (!node.home) continue;
    if (node.home != index && graph.unit_of(*node.home).origin) {
      exported.insert(*node.home);
    } else if (node.is_exported || can_be_named_by_others(graph.symbol_of(index), graph.unit_of(index))) {
      exported.insert(index);
    }
  }
  return exported;
}

// By these a borrower's link knows when its own copy must be the library's.
std::vector<DeviceSymbol> stored_copies(const plan::Unit& unit, const std::set<std::string_view>& exported) {
  std::vector<DeviceSymbol> copies;
  for (DeviceSymbol copy : unit.own().symbols) {
    if (!is_shared_copy(unit, copy) || !exported.contains(copy.name)) continue;
    copy.uses.clear();
    copy.repeated_calls.clear();
    copies.push_back(std::move(copy));
  }
  return copies;
}

// A borrower's link takes the first of several definitions, so the files keep their order. Returns each unit's file.
std::map<size_t, size_t> store_files(LentGraph& graph, const std::set<size_t>& lent_nodes,
                                     const std::set<size_t>& exported_variables, Lending& lending) {
  std::map<size_t, std::set<std::string_view>> exported_by_unit;
  for (const size_t node : lent_nodes) {
    std::set<std::string_view>& names = exported_by_unit[graph.nodes()[node].place.unit];
    if (exported_variables.contains(node)) names.insert(graph.symbol_of(node).name);
  }

  std::map<size_t, size_t> files;
  for (const auto& [index, exported] : exported_by_unit) {
    const plan::Unit& unit = graph.context().units[index];
    files[index] = lending.files.size();
    lending.files.push_back(stored_file(graph.context(), unit, *graph.record_of(index)));
    lending.files.back().record.summary.symbols = stored_copies(unit, exported);
  }
  return files;
}

bool exports_shadow(const LinkContext& context, const plan::Unit& unit, std::string_view variable) {
  if (unit.build != plan::Build::ByHand) return false;
  const auto read = [&] {
    return std::make_shared<std::unordered_set<std::string_view>>(visible_definitions(context, unit.object));
  };
  return unit.memo->get("visible definitions", read)->contains(variable);
}

}  // namespace

void describe_lent_code(LentGraph& graph, LentCode& lent) {
  const std::set<size_t> lent_nodes = graph.lent_nodes();
  if (lent_nodes.empty()) return;

  const LinkContext& context = graph.context();
  const Strings stamps = name_stamps(graph, library_name(context.command));
  const std::set<size_t> exported_variables = choose_exported_variables(graph, lent_nodes);
  const std::map<size_t, size_t> files = store_files(graph, lent_nodes, exported_variables, lent.lending);
  for (const size_t index : lent_nodes) {
    const LentGraph::Node& node = graph.nodes()[index];
    if (lent_symbol(context, node.place) != nullptr) lent.passed_on.push_back(node.place);
    if (!node.home && !node.is_target && !node.is_exported) continue;

    LentSymbol symbol{files.at(node.place.unit), node.place.symbol, stamps[index], node.is_exported};
    const PtxFacts* facts = ptx_facts_of(graph, node.place);
    if (node.is_target && facts != nullptr) symbol.prototype = facts->prototype;
    if (node.home) {
      symbol.is_exported = exported_variables.contains(index);
      symbol.is_managed = facts != nullptr && facts->is_managed;
      symbol.has_exported_shadow = exports_shadow(context, graph.unit_of(index), graph.symbol_of(index).name);
    }
    if (node.home == index) lent.variables.push_back({node.place, stamps[index], node.name_in_object});
    if (!node.home) lent.plain_stamps.insert(stamps[index]);
    lent.lending.symbols.push_back(std::move(symbol));
  }
  lent.lending.pointers = describe_pointers(context, library_name(context.command));
}

}  // namespace autordc
