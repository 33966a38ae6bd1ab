// Turns a link's context into an Explanation.
#include <array>
#include <set>

#include "autordc/advice/note.hpp"
#include "autordc/binary/elf.hpp"
#include "autordc/binary/fatbin.hpp"
#include "autordc/binary/symbol_names.hpp"
#include "autordc/commands/explanation.hpp"
#include "autordc/link/device/module_names.hpp"
#include "autordc/link/libraries/borrowing.hpp"
#include "autordc/link/refusals.hpp"
#include "autordc/support/error.hpp"
#include "autordc/toolkit/device_messages.hpp"

namespace autordc::explanation {
namespace {

bool has_loaded_code(std::string_view bytes) {
  try {
    return elf::is_elf(bytes) && !elf::File(bytes).contents(fatbin::kLoadedSection).empty();
  } catch (const FormatError&) {
    return false;
  }
}

File file_without_units(const LinkContext& context, size_t object) {
  const LinkInputs& inputs = context.inputs;
  File file{.object = inputs.name(object), .mode = FileMode::HostOnly};
  if (inputs.file_of(object).kind == InputKind::SharedLibrary) {
    file.mode = FileMode::SharedLibrary;
  } else if (has_loaded_code(inputs.objects()[object].bytes)) {
    file.mode = FileMode::WholeProgram;
    file.causes = {{CauseKind::NoRecord,
                    {},
                    {},
                    "autordc did not compile it, so it cannot provide device code to other files",
                    ""}};
  }
  return file;
}

FileMode mode_of(plan::Mode mode) {
  switch (mode) {
    case plan::Mode::WholeProgram:
      return FileMode::WholeProgram;
    case plan::Mode::Lender:
      return FileMode::Lender;
    case plan::Mode::Promoted:
      return FileMode::Promoted;
    case plan::Mode::Relocatable:
      return FileMode::Relocatable;
    case plan::Mode::Unlinked:
      break;
  }
  return FileMode::Unlinked;
}

Symbol symbol_at(const LinkContext& context, plan::Place place) {
  return symbol_named(name_before_link(context.symbol_at(place).name));
}

File file_of_unit(const LinkContext& context, size_t index) {
  const plan::Unit& unit = context.units[index];
  File file{.object = context.inputs.name(unit.object), .mode = mode_of(context.plan.modes[index])};
  if (unit.record) {
    file.source = unit.record->source;
    file.targets = advice::target_names(unit.record->targets);
  }

  if (unit.build == plan::Build::DeviceRuntime) return file;
  if (unit.origin) {
    file.mode = FileMode::SharedLibrary;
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
    for (const plan::Place place : borrowed_symbols(context_))
      result_.files[positions_[place.unit]].borrowed.push_back(symbol_at(context_, place));
    add_edges();
    for (const plan::Island& island : plan_.islands) add_island(island);
    for (size_t module = 0; module < context_.built.size(); ++module) add_module(module);
    for (Island& island : result_.islands) add_why_no_lto(island);

    for (const plan::Suspect& suspect : plan_.suspects)
      result_.suspects.push_back(
          {std::string(suspect.prototype), files_of(suspect.callers), files_of(suspect.address_takers)});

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
        result_.files.push_back(file_without_units(context_, object));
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
      result_.edges.push_back({positions_[edge.user], positions_[edge.provider], edge.reason, symbol_of(edge)});
    }
  }

  void add_island(const plan::Island& island) {
    for (const size_t unit : island.members) result_.files[positions_[unit]].island = result_.islands.size();
    result_.islands.push_back({files_of(island.members), {}, {}});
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

  // An island that needs a file with no twin has no pieces.
  static void add_why_no_lto(Island& island) {
    if (island.pieces.empty()) island.why_no_lto = "one of its files cannot be used";
    for (const Piece& piece : island.pieces) {
      if (!island.why_no_lto) island.why_no_lto = piece.why_no_lto;
    }
  }

  void add_member(const codegen::ModuleJob& job, size_t unit) {
    const plan::Unit& member = job.units.at(unit);
    result_.files[positions_[unit]].targets = advice::target_names(member.targets);
    if (plan_.modes[unit] == plan::Mode::Promoted && context_.units[unit].is_merged)
      add_problem(ProblemKind::Unusable, {unit}, {},
                  fmt::format("{} must join a device link, but ld -r merged it with other files", member.name));

    const std::vector<Target> missing = job.targets_lacked_by(unit);
    const auto needs_it = [unit](const plan::Edge& edge) {
      return edge.provider == unit && edge.basis != plan::Basis::Guess;
    };
    if (missing.empty() || std::ranges::none_of(plan_.edges, needs_it)) return;
    add_problem(ProblemKind::MissingTarget, {unit}, {},
                fmt::format("{} has no code for {}", member.name, join(advice::target_names(missing), ", ")));
  }

  // A missing symbol is not added here, as the plan shows it.
  void add_failure(const BuiltModule& built) {
    const Strings duplicates = duplicate_symbols(built.failure->errors);
    for (const std::string& name : duplicates) add_duplicate(built.job, name);

    if (!duplicates.empty() || built.failure->cause == Failure::Cause::MissingSymbols) return;
    add_problem(ProblemKind::LinkFails, built.job.module.owners, {},
                "a device link fails: " + replace_all(trim(built.failure->errors), "\n", "; "));
  }

  void add_duplicate(const codegen::ModuleJob& job, std::string_view name) {
    const auto defines_it = [name](const DeviceSymbol& symbol) {
      return symbol.name == name && symbol.linkage == Linkage::Strong;
    };
    std::vector<size_t> units = job.module.files;
    std::erase_if(units,
                  [&](size_t unit) { return std::ranges::none_of(job.units.at(unit).code()->symbols, defines_it); });
    std::ranges::sort(units);

    Strings names;
    for (const size_t unit : units) names.push_back(job.units.at(unit).name);
    add_problem(ProblemKind::Duplicate, units, name,
                fmt::format("{} is defined in each of {}", demangle(name), join(names, ", ")));
  }

  void add_missing_symbols() {
    for (const plan::Need& need : plan_.unresolved) {
      if (!context_.is_truly_missing(need)) continue;
      add_problem(ProblemKind::Undefined, {need.unit}, need.symbol,
                  fmt::format("{} needs {}, which none of these files provides", context_.units[need.unit].name,
                              demangle(need.symbol)));
    }
    for (const plan::Need& need : plan_.variables_defined_nowhere) {
      add_problem(ProblemKind::PrivateCopy, {need.unit}, need.symbol,
                  fmt::format("{} gets its own copy of the extern variable {}, which none of these files provides",
                              context_.units[need.unit].name, demangle(need.symbol)));
    }
  }

  void add_refusals() {
    for (const autordc::Refusal& refusal : find_refusals(context_)) {
      constexpr std::array kKinds{ProblemKind::Unusable, ProblemKind::PrivateCopy, ProblemKind::Duplicate};
      add_problem(kKinds.at(static_cast<size_t>(refusal.kind)), refusal.units, refusal.symbol,
                  replace_all(refusal.text, "\n", "; "));
    }
    for (const std::string& problem : context_.inputs.unreadable())
      add_problem(ProblemKind::Unreadable, {}, {}, "cannot read " + problem);
  }

  void add_problem(ProblemKind kind, const std::vector<size_t>& units, std::string_view symbol, std::string text) {
    if (!problem_texts_.insert(text).second) return;
    result_.problems.push_back(
        {kind, files_of(units), symbol.empty() ? std::nullopt : std::optional(symbol_named(symbol)), std::move(text)});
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
