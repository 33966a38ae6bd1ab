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
    return section.name.starts_with(".rodata") && contains(file.contents(section.name), std::string(name) + '\0');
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
  const auto edge = std::ranges::find(plan.edges, obstacle.symbol, &plan::Edge::symbol);
  if (edge == plan.edges.end() || edge->reason < plan::Reason::Pointer) return demangle(obstacle.symbol);
  if (edge->reason == plan::Reason::Class) return "virtual calls on " + demangle_type(obstacle.symbol);
  return "calls through function pointers";
}

std::string describe_obstacle(const LinkContext& context, const plan::Obstacle& obstacle) {
  const std::string& name = context.units[obstacle.unit].name;
  const std::string need = describe_need(context.plan, obstacle);
  if (obstacle.user)
    return fmt::format("{} needs {} from {}, which cannot be used", context.units[*obstacle.user].name, need, name);

  std::string problem = fmt::format("{} must join a device link for {}, and cannot", name, need);
  for (const plan::Edge& edge : context.plan.edges) {
    if (edge.symbol != obstacle.symbol) continue;
    if (edge.user == obstacle.unit) return problem + "\nit shares that with " + context.units[edge.provider].name;
    if (edge.provider == obstacle.unit) return problem + "\nit shares that with " + context.units[edge.user].name;
  }
  return problem;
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
    case plan::Conflict::Kind::UnsetCopy:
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

std::string describe_private_copy(const LinkContext& context, const plan::Need& need, size_t owner) {
  const std::string name = context.object_name(owner);
  const std::string problem = fmt::format("{} would get a copy of its own of the extern variable {}",
                                          context.units[need.unit].name, demangle(need.symbol));
  if (context.inputs.is_shared_library(owner)) {
    return fmt::format(
        "{0}\n{1} has the real one, but that shared library does not lend it\n"
        "fix: link {1} with autordc and AUTORDC_SHARED=on, or build it as a static library",
        problem, name);
  }
  return fmt::format(
      "{0}\n{1} has the real one, but holds neither relocatable code nor a record from which autordc could make that\n"
      "fix: compile the source of {1} with autordc, or with nvcc -dc",
      problem, name);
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

}  // namespace

std::vector<Refusal> find_refusals(const LinkContext& context) {
  std::vector<Refusal> refusals;
  std::set<size_t> without_twin;
  for (const plan::Obstacle& obstacle : context.plan.obstacles) {
    if (!without_twin.insert(obstacle.unit).second) continue;
    const std::string text =
        describe_obstacle(context, obstacle) + '\n' + context.units[obstacle.unit].twin_error.value();
    refusals.push_back({Refusal::Kind::NoTwin, {obstacle.unit}, obstacle.symbol, text});
  }

  for (const plan::Conflict& conflict : context.plan.conflicts) refusals.push_back(refusal_for(context, conflict));
  for (const plan::DeviceModule& module : context.modules) {
    if (module.conflict) refusals.push_back(refusal_for(context, *module.conflict));
  }

  std::set<std::string_view> seen;
  for (const plan::Need& need : context.plan.variables_defined_nowhere) {
    if (!means_anothers(context.units[need.unit], need.symbol) || !seen.insert(need.symbol).second) continue;
    if (const std::optional<size_t> owner = find_finished_owner(context, need.symbol))
      refusals.push_back(
          {Refusal::Kind::PrivateCopy, {need.unit}, need.symbol, describe_private_copy(context, need, *owner)});
  }
  append(refusals, find_library_refusals(context));
  return refusals;
}

std::optional<size_t> find_finished_owner(const LinkContext& context, std::string_view variable) {
  for (const size_t object : context.inputs.all_objects()) {
    const std::string_view bytes = context.inputs.bytes(object);
    if (context.inputs.objects()[object].has_device_code || !elf::is_elf(bytes)) continue;
    try {
      if (loads_variable(bytes, variable)) return object;
    } catch (const FormatError& error) {
      log("cannot read the device code of {}: {}", context.object_name(object), error.what());
    }
  }
  return std::nullopt;
}

}  // namespace autordc
