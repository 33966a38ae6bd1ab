#include "autordc/link/libraries/lent_code.hpp"

#include "autordc/binary/symbol_names.hpp"
#include "autordc/link/libraries/borrowing.hpp"
#include "autordc/link/libraries/exported.hpp"
#include "autordc/link/libraries/offers.hpp"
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
    const Summary* code = context.plan.modes[unit] >= plan::Mode::Promoted ? context.units[unit].code() : nullptr;
    if (code == nullptr || context.units[unit].build == plan::Build::DeviceRuntime) continue;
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
    const bool has_own_code = unit.is_linked && unit.build == plan::Build::WholeProgram;
    if (in_use.contains(index) || has_own_code)
      add_pointer_facts(own.facts, in_use.contains(index) ? unit.code()->pointers : unit.own().pointers);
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
LentFile stored_file(const LinkContext& context, const plan::Unit& unit, const Record& record,
                     const std::string& library) {
  LentFile file{library, context.overrides.numbers_functions, record.may_need_rdc_macro};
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

// A framework's header gives each file its own, which no other file means.
bool can_be_named_by_others(const DeviceSymbol& variable, const plan::Unit& unit) {
  return variable.is_provided() &&
         !(variable.linkage == Linkage::Strong && variable.is_from_header && unit.forbids_rdc_macro());
}

class LentCodeWriter {
 public:
  LentCodeWriter(LinkContext& context, LentGraph& graph, const LentRoots& roots)
      : context_(context), lent_(context.lent), graph_(graph), roots_(roots), library_(library_name(context.command)) {}

  void run() {
    const auto facts_of = [this](size_t unit) -> const FilePtxFacts& { return ptx_facts_of(context_, graph_, unit); };
    stamps_ = name_stamps(context_, graph_, library_, facts_of);

    // A borrower's link takes the first of several definitions, so the files keep their order.
    const std::vector<size_t> reached = roots_.reached(graph_);
    for (const size_t node : reached) files_.try_emplace(graph_.nodes()[node].place.unit);
    for (auto& [unit, file] : files_) {
      file = lent_.lending.files.size();
      lent_.lending.files.push_back(stored_file(context_, context_.units[unit], *graph_.record_of(unit), library_));
    }

    for (const size_t node : reached) {
      if (is_another_librarys(node)) homes_in_other_libraries_.insert(*graph_.nodes()[node].home);
    }
    for (const size_t node : reached) add_node(node);
    for (const auto& [unit, file] : files_) add_copies(unit, lent_.lending.files[file].record.summary);
    lent_.lending.pointers = describe_pointers(context_, library_);
  }

 private:
  // A copy here that the link has made one with another library's. Only that one is exported, or a borrower would see
  // two.
  [[nodiscard]] bool is_another_librarys(size_t index) const {
    const LentGraph::Node& node = graph_.nodes()[index];
    return node.home && node.home != index && context_.units[graph_.nodes()[*node.home].place.unit].origin;
  }

  void add_node(size_t index) {
    const LentGraph::Node& node = graph_.nodes()[index];
    const plan::Unit& unit = context_.units[node.place.unit];
    const DeviceSymbol& symbol = graph_.symbol(node.place);
    const LentSymbol* passed_on = lent_symbol(context_, node.place);
    if (passed_on != nullptr) lent_.passed_on.push_back(node.place);

    const bool is_target = roots_.targets.contains(index);
    if (!node.home && !is_target && !roots_.exported.contains(index)) return;

    LentSymbol lent{files_.at(node.place.unit), node.place.symbol, stamps_[index], roots_.exported.contains(index)};
    if (is_target) lent.prototype = prototype_of(context_, graph_, node.place);
    if (node.home) {
      const FilePtxFacts& facts = ptx_facts_of(context_, graph_, node.place.unit);
      lent.is_managed = facts.contains(symbol.name) && facts.at(symbol.name).is_managed;
      lent.is_exported |= can_be_named_by_others(symbol, unit) && (!unit.origin || symbol.linkage == Linkage::Weak);
      lent.is_exported = (lent.is_exported && !is_another_librarys(index)) || homes_in_other_libraries_.contains(index);
      lent.has_exported_shadow = unit.build == plan::Build::ByHand && visible_in(unit).contains(symbol.name);
      if (lent.is_exported) exported_variables_.emplace(node.place.unit, symbol.name);
    }
    if (node.home == index) lent_.variables.push_back({node.place, stamps_[index], node.name_in_object});
    if (!node.home) lent_.plain_stamps.insert(stamps_[index]);
    lent_.lending.symbols.push_back(std::move(lent));
  }

  const std::unordered_set<std::string_view>& visible_in(const plan::Unit& unit) {
    const auto [names, is_new] = visible_.try_emplace(unit.object);
    if (is_new) names->second = visible_definitions(context_, unit.object);
    return names->second;
  }

  // By these a borrower's link knows when its own copy must be the library's.
  void add_copies(size_t index, Summary& stored) const {
    const plan::Unit& unit = context_.units[index];
    for (DeviceSymbol copy : unit.own().symbols) {
      if (!is_shared_copy(unit, copy) || !exported_variables_.contains({index, copy.name})) continue;
      copy.uses.clear();
      copy.repeated_calls.clear();
      stored.symbols.push_back(std::move(copy));
    }
  }

  LinkContext& context_;
  LentCode& lent_;
  LentGraph& graph_;
  const LentRoots& roots_;
  std::string library_;
  Strings stamps_;                             // By node.
  std::map<size_t, size_t> files_;             // By unit.
  std::set<size_t> homes_in_other_libraries_;  // Nodes.
  std::set<std::pair<size_t, std::string>> exported_variables_;
  std::map<size_t, std::unordered_set<std::string_view>> visible_;  // By object.
};

}  // namespace

std::vector<size_t> LentRoots::reached(const LentGraph& graph) const {
  std::vector<size_t> pending(exported.begin(), exported.end());
  pending.insert(pending.end(), targets.begin(), targets.end());
  std::set<size_t> seen;
  while (!pending.empty()) {
    const size_t node = pending.back();
    pending.pop_back();
    if (seen.insert(node).second) append(pending, graph.edges()[node]);
  }
  return {seen.begin(), seen.end()};
}

// A link may plan many times, and this unpacks and reads all of the PTX.
const FilePtxFacts& ptx_facts_of(const LinkContext& context, LentGraph& graph, size_t index) {
  const plan::Unit& unit = context.units[index];
  const Twin& twin = *graph.record_of(index)->twin;
  const auto read = [&] { return std::make_shared<FilePtxFacts>(read_ptx_facts(unit, twin)); };
  return *unit.memo->get(fmt::format("facts of {}{}", twin.digest, unit.own_names.size()), read);
}

std::optional<std::string> prototype_of(const LinkContext& context, LentGraph& graph, Place function) {
  const FilePtxFacts& facts = ptx_facts_of(context, graph, function.unit);
  const auto found = facts.find(graph.symbol(function).name);
  return found == facts.end() ? std::nullopt : std::optional(found->second.prototype);
}

void describe_lent_code(LinkContext& context, LentGraph& graph, const LentRoots& roots) {
  if (!roots.exported.empty() || !roots.targets.empty()) LentCodeWriter(context, graph, roots).run();
}

}  // namespace autordc
