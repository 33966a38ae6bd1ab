// Turns a link's context into an Explanation.
#include "autordc/advice/advice.hpp"
#include "autordc/advice/note.hpp"
#include "autordc/binary/fatbin.hpp"
#include "autordc/binary/symbol_names.hpp"
#include "autordc/commands/explanation.hpp"
#include "autordc/link/device/module_names.hpp"
#include "autordc/link/libraries/borrowing.hpp"
#include "autordc/link/refusals.hpp"
#include "autordc/toolkit/device_messages.hpp"

namespace autordc::explanation {
namespace {

using plan::Mode;

const std::map<Mode, FileMode> kFileModes{
    {Mode::Relocatable, {0, plan::name_of(Mode::Relocatable), "#ffd8a8"}},
    {Mode::Promoted, {1, plan::name_of(Mode::Promoted), "#ffd8a8", "; the link makes its device code relocatable"}},
    {Mode::Lender, {2, plan::name_of(Mode::Lender), "#d0ebff", "; its own kernels stay whole-program"}},
    {Mode::WholeProgram, {3, plan::name_of(Mode::WholeProgram), "#d3f9d8"}}};
constexpr FileMode kSharedLibrary{4, "shared-library", "#e9ecef"};
constexpr FileMode kHostOnly{5, "host-only", "#e9ecef"};

const std::map<plan::Reason, std::string_view> kEdgeKinds{
    {plan::Reason::Function, "function"},  {plan::Reason::Kernel, "kernel"},
    {plan::Reason::Variable, "variable"},  {plan::Reason::Copy, "inline-variable"},
    {plan::Reason::Pointer, kPointerEdge}, {plan::Reason::Class, "class"}};

// The kinds of problem that the link's refusals share with others.
constexpr std::string_view kUnusable = "unusable";
constexpr std::string_view kPrivateCopy = "private-copy";
constexpr std::string_view kDuplicate = "duplicate";

const std::map<Refusal::Kind, std::string_view> kRefusalKinds{{Refusal::Kind::NoTwin, kUnusable},
                                                              {Refusal::Kind::PrivateCopy, kPrivateCopy},
                                                              {Refusal::Kind::Conflict, kDuplicate}};

File file_without_units(const LinkInputs& inputs, size_t object) {
  if (inputs.file_of(object).kind == InputKind::SharedLibrary) return {inputs.name(object), kSharedLibrary};
  const std::string_view code = advice::section_in(inputs.objects()[object].bytes, fatbin::kLoadedSection);
  if (code.empty()) return {inputs.name(object), kHostOnly};

  const Cause cause{"no-record", "autordc did not compile it, so it cannot provide device code to other files"};
  return {.object = inputs.name(object), .mode = kFileModes.at(plan::Mode::WholeProgram), .causes = {cause}};
}

Symbol symbol_at(const LinkContext& context, plan::Place place) {
  return symbol_named(name_before_link(context.symbol_at(place).name));
}

File file_of_unit(const LinkContext& context, size_t index) {
  const plan::Unit& unit = context.units[index];
  File file{context.inputs.name(unit.object), kFileModes.at(context.plan.modes[index])};
  if (unit.record && !unit.record->source.empty()) file.source = unit.record->source;
  if (unit.record) file.targets = advice::target_names(unit.record->targets);

  if (unit.build == plan::Build::DeviceRuntime) return file;
  if (unit.origin) {
    file.mode = kSharedLibrary;
    for (const auto& [symbol, lent] : unit.origin->lent) {
      if (lent.is_exported) file.lends.push_back(symbol_at(context, {index, symbol}));
    }
    return file;
  }
  for (const DeviceSymbol& symbol : unit.own().symbols) {
    if (symbol.is_provided() && symbol.kind != SymbolKind::Literal) file.provides.push_back(symbol_named(symbol.name));
    if (symbol.linkage == Linkage::Imported && context.is_truly_missing({index, symbol.name}))
      file.needs.push_back(symbol_named(symbol.name));
  }
  return file;
}

class Describer {
 public:
  explicit Describer(const LinkContext& context)
      : context_(context), plan_(context.plan), positions_(context.units.size()) {}

  Explanation run() {
    add_files();
    for (const plan::Place place : find_borrowed(context_).symbols)
      result_.files[positions_[place.unit]].borrowed.push_back(symbol_at(context_, place));
    add_edges();
    for (const plan::Island& island : plan_.islands) {
      for (const size_t unit : island.members) result_.files[positions_[unit]].island = result_.islands.size();
      result_.islands.push_back({files_of(island.members)});
    }
    for (size_t module = 0; module < context_.built.size(); ++module) add_module(module);
    for (const plan::Suspect& suspect : plan_.suspects)
      result_.suspects.push_back({suspect.prototype, files_of(suspect.callers), files_of(suspect.address_takers)});

    add_missing_symbols();
    add_refusals();
    return std::move(result_);
  }

 private:
  [[nodiscard]] std::vector<size_t> files_of(std::vector<size_t> units) const {
    for (size_t& unit : units) unit = positions_[unit];
    return units;
  }

  // Of libcudadevrt, which the context may add, only what is in use is shown.
  void add_files() {
    const plan::Units& units = context_.units;
    std::vector<size_t> shown;
    for (size_t object = 0, unit = 0; object < context_.inputs.objects().size(); ++object) {
      const bool has_units = unit < units.size() && units[unit].object == object;
      if (!has_units && context_.inputs.file_of(object).argument.word_count > 0)
        result_.files.push_back(file_without_units(context_.inputs, object));
      for (; unit < units.size() && units[unit].object == object; ++unit) {
        if (plan_.modes[unit] == plan::Mode::Unlinked) continue;
        positions_[unit] = result_.files.size();
        result_.files.push_back(file_of_unit(context_, unit));
        shown.push_back(unit);
      }
    }

    for (const size_t unit : shown) result_.files[positions_[unit]].causes = causes_of(context_, unit, positions_);
  }

  void add_edges() {
    std::set<std::tuple<size_t, size_t, std::string_view>> seen;
    for (const plan::Edge& edge : plan_.edges) {
      if (edge.user == edge.provider || !seen.emplace(edge.user, edge.provider, edge.symbol).second) continue;
      const std::string_view kind = kEdgeKinds.at(edge.reason);
      result_.edges.push_back({positions_[edge.user], positions_[edge.provider], kind, symbol_of(edge)});
    }
  }

  void add_module(size_t index) {
    const BuiltModule& built = context_.built[index];
    Island& island = result_.islands[built.job.module.island];
    append(island.targets, advice::target_names(built.job.targets));
    sort_unique(island.targets);
    append(island.pieces, pieces_of(context_, index, positions_));

    for (const size_t unit : built.job.module.files) add_member(built.job, unit);
    if (!built.code) add_failure(built);
  }

  void add_member(const codegen::ModuleJob& job, size_t unit) {
    const plan::Unit& member = job.units.at(unit);
    result_.files[positions_[unit]].targets = advice::target_names(member.targets);
    if (plan_.modes[unit] == plan::Mode::Promoted && context_.units[unit].is_merged)
      add_problem({kUnusable, member.name + " must join a device link, but ld -r merged it with other files", {unit}});

    const std::vector<Target> missing = job.targets_lacked_by(unit);
    const auto needs_it = [unit](const plan::Edge& edge) {
      return edge.provider == unit && edge.basis != plan::Basis::Guess;
    };
    if (missing.empty() || std::ranges::none_of(plan_.edges, needs_it)) return;
    add_problem({"missing-target", member.name + " has no code for " + advice::target_list(missing), {unit}});
  }

  // A missing symbol is not added here, as the plan shows it.
  void add_failure(const BuiltModule& built) {
    const Strings duplicates = duplicate_symbols(built.failure->errors);
    for (const std::string& name : duplicates) add_duplicate(built.job, name);

    if (!duplicates.empty() || built.failure->cause == Failure::Cause::MissingSymbols) return;
    const std::string errors = replace_all(trim(built.failure->errors), "\n", "; ");
    add_problem({"link-fails", "a device link fails: " + errors, built.job.module.owners});
  }

  void add_duplicate(const codegen::ModuleJob& job, std::string_view name) {
    const auto defines_it = [name](const DeviceSymbol& symbol) {
      return symbol.name == name && symbol.linkage == Linkage::Strong;
    };
    std::vector<size_t> units;
    Strings names;
    for (const size_t unit : std::set<size_t>(job.module.files.begin(), job.module.files.end())) {
      if (std::ranges::none_of(job.units.at(unit).code()->symbols, defines_it)) continue;
      units.push_back(unit);
      names.push_back(job.units.at(unit).name);
    }
    const Symbol symbol = symbol_named(name);
    add_problem({kDuplicate, symbol.name + " is defined in each of " + join(names, ", "), units, symbol});
  }

  void add_missing_symbols() {
    for (const plan::Need& need : plan_.unresolved) {
      if (context_.is_truly_missing(need)) add_need("undefined", "needs", need);
    }
    for (const plan::Need& need : plan_.variables_defined_nowhere)
      add_need(kPrivateCopy, "gets its own copy of the extern variable", need);
  }

  void add_need(std::string_view kind, std::string_view verb, const plan::Need& need) {
    const std::string& user = context_.units[need.unit].name;
    const Symbol symbol = symbol_named(need.symbol);
    const std::string text = fmt::format("{} {} {}, which none of these files provides", user, verb, symbol.name);
    add_problem({kind, text, {need.unit}, symbol});
  }

  void add_refusals() {
    for (const Refusal& refusal : find_refusals(context_)) {
      Problem problem{kRefusalKinds.at(refusal.kind), replace_all(refusal.text, "\n", "; "), refusal.units};
      if (!refusal.symbol.empty()) problem.symbol = symbol_named(refusal.symbol);
      add_problem(std::move(problem));
    }
    for (const std::string& problem : context_.inputs.unreadable())
      add_problem({"unreadable", "cannot read " + problem});
  }

  // It comes with units as its files.
  void add_problem(Problem problem) {
    problem.files = files_of(problem.files);
    if (problem_texts_.insert(problem.text).second) result_.problems.push_back(std::move(problem));
  }

  const LinkContext& context_;
  const plan::Plan& plan_;
  std::vector<size_t> positions_;  // By unit.
  std::set<std::string> problem_texts_;
  Explanation result_;
};

}  // namespace

Symbol symbol_named(std::string_view mangled) { return {demangle(mangled), std::string(mangled)}; }

Symbol symbol_of(const plan::Edge& edge) {
  if (edge.reason != plan::Reason::Class) return symbol_named(edge.symbol);
  return {demangle_type(edge.symbol), std::string(edge.symbol)};
}

Explanation describe(const LinkContext& context) { return Describer(context).run(); }

}  // namespace autordc::explanation
