// Turns a link's analysis into an Explanation.
#include <array>
#include <set>

#include "autordc/advice/note.hpp"
#include "autordc/binary/elf.hpp"
#include "autordc/binary/fatbin.hpp"
#include "autordc/commands/explanation.hpp"
#include "autordc/link/report.hpp"
#include "autordc/support/error.hpp"
#include "autordc/toolkit/registration.hpp"

namespace autordc::explanation {
namespace {

bool has_loaded_code(std::string_view bytes) {
  try {
    return elf::is_elf(bytes) && !elf::File(bytes).contents(fatbin::kLoadedSection).empty();
  } catch (const FormatError&) {
    return false;
  }
}

File file_without_units(const Analysis& analysis, size_t object) {
  const LinkInputs& inputs = analysis.inputs();
  File file{.object = inputs.name(object), .mode = "host-only"};
  if (inputs.file_of(object).kind == InputKind::SharedLibrary) {
    file.mode = "shared-library";
  } else if (has_loaded_code(inputs.objects()[object].bytes)) {
    file.mode = "whole-program";
    file.causes = {
        {"no-record", {}, {}, "autordc did not compile it, so it cannot provide device code to other files", ""}};
  }
  return file;
}

File file_of_unit(const Analysis& analysis, size_t index) {
  const DeviceUnit& unit = analysis.units()[index];
  File file{.object = analysis.inputs().name(unit.object),
            .mode = std::string(mode_name(analysis.plan().modes[index]))};
  if (unit.record) {
    file.source = unit.record->source;
    file.targets = advice::target_names(unit.record->targets);
  }
  if (unit.build == plan::Build::DeviceRuntime) return file;
  for (const DeviceSymbol& symbol : unit.own().symbols) {
    if (symbol.is_provided() && symbol.kind != SymbolKind::Literal) file.provides.push_back(symbol_named(symbol.name));
    if (symbol.linkage == Linkage::Imported && is_truly_missing(analysis, {index, symbol.name}))
      file.needs.push_back(symbol_named(symbol.name));
  }
  return file;
}

class Describer {
 public:
  explicit Describer(const Analysis& analysis)
      : analysis_(analysis), plan_(analysis.plan()), positions_(analysis.units().size()) {}

  Explanation run() {
    add_files();
    add_edges();
    for (const plan::Island& island : plan_.islands) add_island(island);
    for (const plan::Suspect& suspect : plan_.suspects)
      result_.suspects.push_back({std::string(suspect.prototype), files_of(suspect.callers), files_of(suspect.takers)});
    add_missing_symbols();
    add_unusable_files();
    return std::move(result_);
  }

 private:
  [[nodiscard]] std::vector<size_t> files_of(std::vector<size_t> units) const {
    for (size_t& unit : units) unit = positions_[unit];
    return units;
  }

  // Of libcudadevrt, which the analysis may add, only what is in use is shown.
  void add_files() {
    const std::deque<DeviceUnit>& units = analysis_.units();
    std::vector<size_t> shown;
    for (size_t object = 0, unit = 0; object < analysis_.inputs().objects().size(); ++object) {
      const bool has_units = unit < units.size() && units[unit].object == object;
      if (!has_units && analysis_.inputs().file_of(object).argument.word_count > 0)
        result_.files.push_back(file_without_units(analysis_, object));
      for (; unit < units.size() && units[unit].object == object; ++unit) {
        if (plan_.modes[unit] == plan::Mode::Unlinked) continue;
        positions_[unit] = result_.files.size();
        result_.files.push_back(file_of_unit(analysis_, unit));
        shown.push_back(unit);
      }
    }
    for (const size_t unit : shown) result_.files[positions_[unit]].causes = causes_of(analysis_, unit, positions_);
  }

  void add_edges() {
    constexpr std::array kKinds{"function", "kernel", "variable", "inline-variable", "pointer", "class"};
    std::set<std::tuple<size_t, size_t, std::string_view>> seen;
    for (const plan::Edge& edge : plan_.edges) {
      if (edge.user == edge.provider || !seen.emplace(edge.user, edge.provider, edge.symbol).second) continue;
      result_.edges.push_back({positions_[edge.user], positions_[edge.provider],
                               kKinds.at(static_cast<size_t>(edge.reason)), symbol_of(edge)});
    }
  }

  // An island with a member that has no twin cannot be described for a device link.
  void add_island(const plan::Island& island) {
    Island shown{files_of(island.members), {}, "one of its files cannot be used"};
    if (std::ranges::all_of(island.members,
                            [this](size_t unit) { return analysis_.units()[unit].code() != nullptr; })) {
      const IslandJob job = describe_island(analysis_, island);
      shown.targets = advice::target_names(job.targets);
      shown.lto_obstacle = island.duplicates.empty() ? job.options.lto_obstacle : "a symbol is defined twice";
      for (const Member& member : job.members) add_member(job, member);
      for (const std::string_view name : island.duplicates) add_duplicate(job, name);
    }
    for (const size_t file : shown.files) result_.files[file].island = result_.islands.size();
    result_.islands.push_back(std::move(shown));
  }

  void add_member(const IslandJob& job, const Member& member) {
    result_.files[positions_[member.unit]].targets = advice::target_names(member.targets);
    if (member.mode == plan::Mode::Promoted && analysis_.units()[member.unit].is_merged)
      add_problem("unusable", {member.unit}, {},
                  cat(member.name, " must join a device link, but ld -r merged it with other files"));
    std::vector<Target> missing = job.targets;
    std::erase_if(missing, [&member](const Target& target) { return member.source_for(target).has_value(); });
    if (missing.empty() || std::ranges::count(plan_.edges, member.unit, &plan::Edge::provider) == 0) return;
    add_problem("missing-target", {member.unit}, {},
                cat(member.name, " has no code for ", join(advice::target_names(missing), ", ")));
  }

  void add_duplicate(const IslandJob& job, std::string_view name) {
    const auto is_it = [name](const DeviceSymbol& symbol) {
      return symbol.name == name && symbol.linkage == Linkage::Strong;
    };
    std::vector<size_t> units;
    Strings names;
    for (const Member& member : job.members) {
      if (std::ranges::none_of(member.code->symbols, is_it)) continue;
      units.push_back(member.unit);
      names.push_back(member.name);
    }
    add_problem("duplicate", units, name, cat(demangle(name), " is defined in each of ", join(names, ", ")));
  }

  void add_missing_symbols() {
    for (const plan::Need& need : plan_.unresolved) {
      if (!is_truly_missing(analysis_, need)) continue;
      add_problem("undefined", {need.unit}, need.symbol,
                  cat(analysis_.unit_name(need.unit), " needs ", demangle(need.symbol),
                      ", which none of these files provides"));
    }
    for (const plan::Need& need : plan_.homeless_variables) {
      add_problem("private-copy", {need.unit}, need.symbol,
                  cat(analysis_.unit_name(need.unit), " gets its own copy of the extern variable ",
                      demangle(need.symbol), ", which none of these files provides"));
    }
  }

  void add_unusable_files() {
    const auto add = [this](size_t unit, std::string_view symbol) {
      add_problem("unusable", {unit}, symbol,
                  cat(analysis_.unit_name(unit),
                      " is needed, and cannot be used: ", replace_all(analysis_.units()[unit].twin_error, "\n", "; ")));
    };
    for (const plan::Obstacle& obstacle : plan_.obstacles) add(obstacle.unit, obstacle.symbol);
    for (const size_t unit : plan_.dropped_pointer_joins) add(unit, {});
    for (const std::string& problem : analysis_.inputs().unreadable())
      add_problem("unreadable", {}, {}, "cannot read " + problem);
  }

  void add_problem(std::string kind, const std::vector<size_t>& units, std::string_view symbol, std::string text) {
    if (!problem_texts_.insert(text).second) return;
    result_.problems.push_back({std::move(kind), files_of(units),
                                symbol.empty() ? std::nullopt : std::optional(symbol_named(symbol)), std::move(text)});
  }

  const Analysis& analysis_;
  const plan::Plan& plan_;
  std::vector<size_t> positions_;  // By unit.
  std::set<std::string> problem_texts_;
  Explanation result_;
};

}  // namespace

Symbol symbol_named(std::string_view mangled) { return {demangle(mangled), std::string(mangled)}; }

Symbol symbol_of(const plan::Edge& edge) {
  if (edge.reason != plan::Reason::Class) return symbol_named(edge.symbol);
  const std::string as_type = demangle(cat("_ZTS", edge.symbol));
  return {as_type.starts_with("_Z") ? std::string(edge.symbol) : replace_all(as_type, "typeinfo name for ", ""),
          std::string(edge.symbol)};
}

bool is_truly_missing(const Analysis& analysis, const plan::Need& need) {
  return analysis.units()[need.unit].build != plan::Build::DeviceRuntime && !is_driver_function(need.symbol) &&
         !starts_with_any(need.symbol, {"__cuda_syscall", "cudaGraph"});
}

Explanation describe(const Analysis& analysis) { return Describer(analysis).run(); }

}  // namespace autordc::explanation
