// Overrides the plan for a module whose code cannot be made with any candidate.
//
// A link may fail for the user's mistake, for something that plain rdc forgives, or for code that autordc cannot take
// apart. Each function here changes what is asked, and returns true, or finds that it does not apply. None applies
// twice to the same file, so the link's loop ends.
#include "autordc/link/device/launch_limits.hpp"
#include "autordc/link/device/launched_kernels.hpp"
#include "autordc/link/libraries/lending.hpp"
#include "autordc/link/passes.hpp"
#include "autordc/toolkit/device_messages.hpp"

namespace autordc {
namespace {

using plan::Method;

// A symbol is missing, and a file whose IR has not been read may be what needs it.
bool read_ir(LinkContext& context, const BuiltModule& built) {
  const auto is_unread = [&context](size_t unit) {
    return context.units[unit].is_unread() && !context.units[unit].is_ir_read;
  };
  if (std::ranges::none_of(built.job.module.files, is_unread)) return false;

  context.search = Search::AlsoIr;
  return true;
}

// With -G, nvlink keeps a function that nothing calls, and wants what it calls.
bool provide_for_dead_code(LinkContext& context, const BuiltModule& built) {
  const Strings& missing = built.failure->missing;
  const auto is_missed = [&missing](const DeviceSymbol& symbol) {
    return symbol.linkage == Linkage::Imported && has(missing, symbol.name);
  };

  bool has_changed = false;
  for (const plan::Piece& piece : built.job.module.pieces) {
    const size_t unit = piece.files[0];
    if (piece.contents.method == Method::Given && std::ranges::any_of(context.units[unit].code()->symbols, is_missed))
      has_changed |= context.overrides.keeps_dead_code.insert(unit).second;
  }
  return has_changed;
}

// Plain rdc forgives what only a kernel that is never launched lacks.
bool drop_idle_kernels(LinkContext& context, const BuiltModule& built, std::optional<LaunchedKernels>& launched) {
  if (!launched) launched.emplace(context);

  bool has_changed = false;
  for (const size_t unit : built.job.module.owners) {
    Strings& dropped = context.overrides.dropped_kernels[unit];
    if (dropped.empty()) has_changed |= !(dropped = launched->idle_kernels_of(unit)).empty();
  }
  return has_changed;
}

// Only nvlink lists all that is missing, so ptxas's word is not the last.
bool is_defined_nowhere(const LinkContext& context, const Failure& failure) {
  const auto is_missed = [&failure](const plan::Need& need) { return has(failure.missing, need.symbol); };
  return failure.pieces.empty() && std::ranges::any_of(context.plan.unresolved, is_missed);
}

// Leaves the files of the pieces that failed as they were compiled, or all files if it is their link that failed.
bool link_as_compiled(LinkContext& context, const BuiltModule& built) {
  const Failure& failure = *built.failure;
  const std::vector<plan::Piece>& pieces = built.job.module.pieces;

  bool has_changed = false;
  for (size_t index = 0; index < pieces.size(); ++index) {
    const Method method = pieces[index].contents.method;
    const bool has_failed = failure.pieces.empty() || std::ranges::binary_search(failure.pieces, index);
    if (!has_failed || method == Method::Given) continue;

    for (const size_t unit : method == Method::Optimised ? pieces[index].owners : pieces[index].files) {
      context.overrides.as_compiled[unit] = trim(failure.errors);
      has_changed = true;
    }
  }
  return has_changed;
}

// A cap of ours is the first suspect.
bool give_up_caps(LinkContext& context, const BuiltModule& built) {
  for (const size_t unit : built.job.module.owners) {
    for (auto& [kernel, cap] : context.overrides.register_caps[unit]) cap = 0;
  }
  return !built.job.caps_for_guess.empty();
}

// A guess may be a false one, and must not break a program that nvcc builds.
bool leave_apart(LinkContext& context, const BuiltModule& built) {
  const plan::Island& island = context.plan.islands[built.job.module.island];
  if (!island.has_guess) return false;

  const std::string why = fmt::format("a join fails: {}", trim(with_names_demangled(built.failure->errors)));
  const std::vector<size_t>& at_fault = built.failure->units.empty() ? island.members : built.failure->units;
  bool has_changed = false;
  for (const size_t unit : at_fault) has_changed |= context.overrides.left_apart.try_emplace(unit, why).second;
  // If the join caused those failures, they must not cost the files their LTO.
  for (const size_t unit : has_changed ? island.members : std::vector<size_t>())
    context.overrides.as_compiled.erase(unit);
  return has_changed;
}

bool override_for_failure(LinkContext& context, const BuiltModule& built, std::optional<LaunchedKernels>& launched) {
  if (give_up_caps(context, built)) return true;
  switch (built.failure->cause) {
    case Failure::Cause::MissingSymbols:
      if (read_ir(context, built) || provide_for_dead_code(context, built)) return true;
      if (drop_idle_kernels(context, built, launched)) return true;
      return !is_defined_nowhere(context, *built.failure) && link_as_compiled(context, built);
    case Failure::Cause::Code:
      return link_as_compiled(context, built);
    case Failure::Cause::Objects:
      break;
  }
  return false;
}

}  // namespace

bool add_overrides(LinkContext& context) {
  std::optional<LaunchedKernels> launched;
  bool has_added = false;
  for (const BuiltModule& built : context.built) {
    has_added |= override_for_losses(context, built);
    if (built.failure)
      has_added |= override_for_failure(context, built, launched) || leave_apart(context, built) ||
                   give_up_lending(context, built);
  }
  return has_added;
}

}  // namespace autordc
