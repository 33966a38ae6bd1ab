#include "autordc/link/refusals.hpp"

#include "autordc/binary/elf.hpp"
#include "autordc/binary/fatbin.hpp"
#include "autordc/binary/symbol_names.hpp"
#include "autordc/link/libraries/refusals.hpp"
#include "autordc/record/evidence.hpp"
#include "autordc/support/log.hpp"

namespace autordc {
namespace {

// The name of a registered variable is among its file's strings, which spares most files the unpacking of their code.
bool loads_variable(std::string_view object, std::string_view name) {
  const elf::File file(object);
  const std::string_view code = file.contents(fatbin::kLoadedSection);
  const auto has_name = [&](const elf::Section& section) {
    return section.name.starts_with(".rodata") &&
           contains(file.contents(section.name), fmt::format("{}{}", name, '\0'));
  };
  if (code.empty() || std::ranges::none_of(file.sections(), has_name)) return false;

  const auto is_that_variable = [name](const DeviceSymbol& symbol) {
    return symbol.kind == SymbolKind::Variable && symbol.name == name;
  };
  return std::ranges::any_of(fatbin::split_section(code), [&](std::string_view bytes) {
    return std::ranges::any_of(foreign_summary({bytes}, object).symbols, is_that_variable);
  });
}

// What follows "for".
std::string describe_need(const plan::Plan& plan, const plan::Obstacle& obstacle) {
  const auto is_its_edge = [&obstacle](const plan::Edge& edge) { return edge.symbol == obstacle.symbol; };
  const auto edge = std::ranges::find_if(plan.edges, is_its_edge);
  if (edge == plan.edges.end() || edge->reason < plan::Reason::Pointer) return demangle(obstacle.symbol);
  return edge->reason == plan::Reason::Class ? fmt::format("virtual calls on {}", demangle_type(obstacle.symbol))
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
  std::string problem = fmt::format("{} must join a device link for {}, and cannot", unit.name, need);
  if (obstacle.user) {
    problem =
        fmt::format("{} needs {} from {}, which cannot be used", context.units[*obstacle.user].name, need, unit.name);
  } else if (const std::optional<size_t> partner = partner_of(context.plan, obstacle)) {
    problem += fmt::format("\nit shares that with {}", context.units[*partner].name);
  }
  return {
      Refusal::Kind::NoTwin, {obstacle.unit}, obstacle.symbol, fmt::format("{}\n{}", problem, unit.twin_error.value())};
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
      refusal.text = fmt::format(
          "{} has {} bytes in {} and {} in {}\n"
          "these files share device code, so it is one variable, as with -rdc=true\n"
          "fix: compile both with the same macros, or make the size a template argument",
          name, size_in(unit, conflict.symbol), unit.name, size_in(other, conflict.symbol), other.name);
      break;
    case plan::Conflict::Kind::Namesake:
      refusal.text = fmt::format(
          "{} and {} have unrelated variables named {}\n"
          "these files share device code, and one of the variables is shared, so its name must be its own\n"
          "fix: rename one, or make it static",
          unit.name, other.name, name);
      break;
    case plan::Conflict::Kind::WeakDefault:
      refusal.text = fmt::format(
          "{} overrides the weak {}, but {} would keep its default\n"
          "device code has no weak definitions: nvcc inlines the default, and -rdc=true refuses the pair\n"
          "fix: move the default into a file of its own, which nothing else in it uses",
          other.name, name, unit.name);
      break;
    case plan::Conflict::Kind::StrandedVariable:
      refusal.kind = Refusal::Kind::PrivateCopy;
      refusal.text = fmt::format(
          "kernels of {} would read the copy of {} that belongs to {}, which may not be set\n"
          "a header defines it in each file. A lent function reads the caller's only where it is copied into one "
          "file's kernels: with LTO, and not among several files that share function pointers\n"
          "fix: declare it `extern` in the header and define it once, which a framework does if it is configured for "
          "relocatable device code; then build with AUTORDC_EXPLICIT_RDC=optimize",
          unit.name, name, other.name);
      break;
  }
  return refusal;
}

Refusal refusal_for(const LinkContext& context, const plan::Need& need, size_t owner) {
  const std::string name = context.object_name(owner);
  const bool is_shared = context.inputs.file_of(owner).kind == InputKind::SharedLibrary;
  const std::string fix =
      is_shared ? fmt::format("link {} with autordc and AUTORDC_SHARED=on, or build it as a static library", name)
                : fmt::format("compile the source of {} with autordc, or with nvcc -dc", name);
  return {Refusal::Kind::PrivateCopy,
          {need.unit},
          need.symbol,
          fmt::format("{} would get a copy of its own of the extern variable {}\n"
                      "{} has the real one, but {}\n"
                      "fix: {}",
                      context.units[need.unit].name, demangle(need.symbol), name,
                      is_shared ? "that shared library does not lend it"
                                : "holds neither relocatable code nor a record from which autordc could make that",
                      fix)};
}

// A file that both sets and reads its copy may be right as nvcc builds it. Older records do not tell.
bool means_anothers(const plan::Unit& unit, std::string_view variable) {
  for (const Summary* summary : {&unit.own(), &unit.best_known()}) {
    const auto symbol = std::ranges::find(summary->symbols, variable, &DeviceSymbol::name);
    if (symbol != summary->symbols.end())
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
      log("cannot read the device code of {}: {}", context.object_name(object), error.what());
    }
  }
  return std::nullopt;
}

}  // namespace autordc
