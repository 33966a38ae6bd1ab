// What the plan learns from a module whose code cannot be made with any candidate.
//
// A link may fail for the user's mistake, for something that plain rdc forgives, or for code that autordc cannot take
// apart. Each function here changes what is asked, and returns true, or finds that it does not apply. None applies
// twice to the same file, so the link's loop ends.
#include "autordc/link/device/launched_kernels.hpp"
#include "autordc/link/passes.hpp"
#include "autordc/link/report.hpp"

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
    DeviceUnit& unit = context.units[piece.files[0]];
    if (piece.contents.method == Method::Given && !unit.keeps_dead_code &&
        std::ranges::any_of(unit.code()->symbols, is_missed))
      has_changed = unit.keeps_dead_code = true;
  }
  return has_changed;
}

// Plain rdc forgives what only a kernel that is never launched lacks.
bool drop_idle_kernels(LinkContext& context, const BuiltModule& built, std::optional<LaunchedKernels>& launched) {
  if (!launched) launched.emplace(context);

  bool has_changed = false;
  for (const size_t unit : built.job.module.owners) {
    Strings& dropped = context.units[unit].dropped_kernels;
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
      context.units[unit].failure = trim(failure.errors);
      has_changed = true;
    }
  }
  return has_changed;
}

// A join that only a pointer suggested may be a false one, and must not break a program that nvcc builds.
bool drop_pointer_joins(LinkContext& context, const BuiltModule& built) {
  const plan::Island& island = context.plan.islands[built.job.module.island];
  const auto may_join = [&context](size_t unit) { return context.units[unit].may_join_by_pointer; };
  if (!island.joined_by_pointer || std::ranges::none_of(island.members, may_join)) return false;

  if (context.purpose == Purpose::Link) warn_of_dropped_join(built.job, built.failure->errors);
  for (const size_t unit : island.members) {
    context.units[unit].may_join_by_pointer = false;
    context.units[unit].failure.reset();  // The join caused it, so it must not cost the file its LTO.
  }
  return true;
}

bool learn_from(LinkContext& context, const BuiltModule& built, std::optional<LaunchedKernels>& launched) {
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

bool learn_from_failures(LinkContext& context) {
  std::optional<LaunchedKernels> launched;
  bool has_learnt = false;
  for (const BuiltModule& built : context.built) {
    if (built.failure) has_learnt |= learn_from(context, built, launched) || drop_pointer_joins(context, built);
  }
  return has_learnt;
}

}  // namespace autordc
