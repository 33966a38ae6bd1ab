#include "autordc/link/refusals.hpp"

#include "autordc/binary/elf.hpp"
#include "autordc/binary/fatbin.hpp"
#include "autordc/link/libraries/refusals.hpp"
#include "autordc/record/evidence.hpp"
#include "autordc/support/log.hpp"
#include "autordc/toolkit/symbol_names.hpp"

namespace autordc {
namespace {

// The name of a registered variable is among its file's strings, which spares most files the unpacking of their code.
bool loads_variable(std::string_view object, std::string_view name) {
  const elf::File file(object);
  const std::string_view code = file.contents(fatbin::kLoadedSection);
  const auto has_name = [&](const elf::Section& section) {
    return section.name.starts_with(".rodata") && contains(file.contents(section.name), cat(name, '\0'));
  };
  if (code.empty() || std::ranges::none_of(file.sections(), has_name)) return false;

  const auto is_that_variable = [name](const DeviceSymbol& symbol) {
    return symbol.kind == SymbolKind::Variable && symbol.name == name;
  };
  return std::ranges::any_of(fatbin::split_section(code), [&](std::string_view bytes) {
    return std::ranges::any_of(foreign_module({bytes}, object).symbols, is_that_variable);
  });
}

// What follows "for".
std::string describe_need(const plan::Plan& plan, const plan::Obstacle& obstacle) {
  const auto is_its_edge = [&obstacle](const plan::Edge& edge) { return edge.symbol == obstacle.symbol; };
  const auto edge = std::ranges::find_if(plan.edges, is_its_edge);
  if (edge == plan.edges.end() || edge->reason < plan::Reason::Pointer) return demangle(obstacle.symbol);
  return edge->reason == plan::Reason::Class ? cat("virtual calls on ", demangle_type(obstacle.symbol))
                                             : "calls through function pointers";
}

std::optional<size_t> partner_of(const plan::Plan& plan, const plan::Obstacle& obstacle) {
  for (const plan::Edge& edge : plan.edges) {
    if (edge.symbol != obstacle.symbol) continue;
    if (edge.user == obstacle.unit) return edge.provider;
    if (edge.provider == obstacle.unit) return edge.user;
  }
  return std::nullopt;
}

Refusal refusal_for(const LinkContext& context, const plan::Obstacle& obstacle) {
  const plan::Unit& unit = context.units[obstacle.unit];
  const std::string need = describe_need(context.plan, obstacle);
  std::string problem = cat(unit.name, " must join a device link for ", need, ", and cannot");
  if (obstacle.user) {
    problem = cat(context.units[*obstacle.user].name, " needs ", need, " from ", unit.name, ", which cannot be used");
  } else if (const std::optional<size_t> partner = partner_of(context.plan, obstacle)) {
    problem += cat("\nit shares that with ", context.units[*partner].name);
  }
  return {Refusal::Kind::NoTwin, {obstacle.unit}, obstacle.symbol, cat(problem, '\n', unit.twin_error.value())};
}

uint64_t size_in(const plan::Unit& unit, std::string_view name) {
  return std::ranges::find(unit.code()->symbols, name, &DeviceSymbol::name)->bytes;
}

Refusal refusal_for(const LinkContext& context, const plan::Conflict& conflict) {
  const plan::Unit& unit = context.units[conflict.unit];
  const plan::Unit& other = context.units[conflict.other];
  const std::string name = name_in_source(conflict.symbol);
  Refusal refusal{Refusal::Kind::Conflict, {conflict.unit, conflict.other}, conflict.symbol, {}};
  switch (conflict.kind) {
    case plan::Conflict::Kind::TwoSizes:
      refusal.text = cat(name, " has ", size_in(unit, conflict.symbol), " bytes in ", unit.name, " and ",
                         size_in(other, conflict.symbol), " in ", other.name,
                         "\nthese files share device code, so it is one variable, as with -rdc=true"
                         "\nfix: compile both with the same macros, or make the size a template argument");
      break;
    case plan::Conflict::Kind::Namesake:
      refusal.text =
          cat(unit.name, " and ", other.name, " have unrelated variables named ", name,
              "\nthese files share device code, and one of the variables is shared, so its name must be its own"
              "\nfix: rename one, or make it static");
      break;
    case plan::Conflict::Kind::WeakDefault:
      refusal.text =
          cat(other.name, " overrides the weak ", name, ", but ", unit.name, " would keep its default",
              "\ndevice code has no weak definitions: nvcc inlines the default, and -rdc=true refuses the pair"
              "\nfix: move the default into a file of its own, which nothing else in it uses");
      break;
    case plan::Conflict::Kind::StrandedVariable:
      refusal.kind = Refusal::Kind::PrivateCopy;
      refusal.text =
          cat("kernels of ", unit.name, " would read the copy of ", name, " that belongs to ", other.name,
              ", which may not be set\na header defines it in each file. A lent function reads the caller's only where "
              "it is copied into one file's kernels: with LTO, and not among several files that share function pointers"
              "\nfix: declare it `extern` in the header and define it once, which a framework does if it is configured "
              "for relocatable device code; then build with AUTORDC_EXPLICIT_RDC=optimize");
      break;
  }
  return refusal;
}

Refusal refusal_for(const LinkContext& context, const plan::Need& need, size_t owner) {
  const std::string name = context.object_name(owner);
  const bool is_shared = context.inputs.file_of(owner).kind == InputKind::SharedLibrary;
  const std::string fix =
      is_shared ? cat("link ", name, " with autordc and AUTORDC_SHARED=on, or build it as a static library")
                : cat("compile the source of ", name, " with autordc, or with nvcc -dc");
  return {Refusal::Kind::PrivateCopy,
          {need.unit},
          need.symbol,
          cat(context.units[need.unit].name, " would get a copy of its own of the extern variable ",
              demangle(need.symbol), '\n', name, " has the real one, but ",
              is_shared ? "that shared library does not lend it"
                        : "holds neither relocatable code nor a record from which autordc could make that",
              "\nfix: ", fix)};
}

// A file that both sets and reads its copy may be right as nvcc builds it. Older records do not tell.
bool means_anothers(const plan::Unit& unit, std::string_view variable) {
  for (const Module* module : {&unit.own(), &unit.best_known()}) {
    const auto symbol = std::ranges::find(module->symbols, variable, &DeviceSymbol::name);
    if (symbol != module->symbols.end())
      return symbol->copy_use != CopyUse::None && symbol->copy_use != CopyUse::StandsAlone;
  }
  return false;
}

void add_unreachable_variables(const LinkContext& context, std::vector<Refusal>& refusals) {
  std::set<std::string_view> seen;
  for (const plan::Need& need : context.plan.variables_defined_nowhere) {
    if (!means_anothers(context.units[need.unit], need.symbol) || !seen.insert(need.symbol).second) continue;
    if (const std::optional<size_t> owner = find_finished_owner(context, need.symbol)) {
      refusals.push_back(refusal_for(context, need, *owner));
    }
  }
}

}  // namespace

std::vector<Refusal> find_refusals(const LinkContext& context) {
  std::vector<Refusal> refusals;
  std::set<size_t> without_twin;
  for (const plan::Obstacle& obstacle : context.plan.obstacles) {
    if (without_twin.insert(obstacle.unit).second) refusals.push_back(refusal_for(context, obstacle));
  }
  for (const plan::Conflict& conflict : context.plan.conflicts) refusals.push_back(refusal_for(context, conflict));
  for (const plan::DeviceModule& module : context.modules) {
    if (module.conflict) refusals.push_back(refusal_for(context, *module.conflict));
  }
  add_unreachable_variables(context, refusals);
  append(refusals, find_library_refusals(context));
  return refusals;
}

std::optional<size_t> find_finished_owner(const LinkContext& context, std::string_view variable) {
  const std::vector<Object>& objects = context.inputs.objects();
  for (size_t object = 0; object < objects.size(); ++object) {
    try {
      if (objects[object].has_device_code || !elf::is_elf(objects[object].bytes)) continue;
      if (loads_variable(objects[object].bytes, variable)) return object;
    } catch (const FormatError& error) {
      log("cannot read the device code of ", context.object_name(object), ": ", error.what());
    }
  }
  return std::nullopt;
}

}  // namespace autordc
