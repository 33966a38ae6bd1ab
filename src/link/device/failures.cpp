// What to try next when a module's code cannot be made.
//
// A link may fail for the user's mistake, for something that plain rdc forgives, or for a fault in the optimised way.
// Only trying tells them apart. Each function here changes what is asked, and returns true, or finds that it does not
// apply. None applies twice to the same file, so the link's loop ends.
#include "autordc/link/device/launched_kernels.hpp"
#include "autordc/link/host/object_copies.hpp"
#include "autordc/link/passes.hpp"
#include "autordc/link/report.hpp"
#include "autordc/toolkit/device_messages.hpp"

namespace autordc {
namespace {

using plan::Method;

// Failures that had another cause must not cost these files their LTO.
void forget_failures(LinkContext& context, const std::vector<size_t>& units) {
  for (const size_t unit : units) {
    context.units[unit].best_method = Method::Optimised;
    context.units[unit].failure.reset();
  }
}

// A symbol is missing, and a file whose IR has not been read may be what needs it.
bool read_ir(LinkContext& context, const BuiltModule& built) {
  const auto is_unread = [&context](size_t unit) {
    return context.units[unit].is_unread() && !context.units[unit].is_ir_read;
  };
  if (missing_symbols(built.errors).empty() || std::ranges::none_of(built.job.module.files, is_unread)) return false;

  context.search = Search::AlsoIr;
  return true;
}

bool is_defined_nowhere(const LinkContext& context, const Strings& missing) {
  return std::ranges::any_of(context.plan.unresolved,
                             [&](const plan::Need& need) { return has(missing, need.symbol); });
}

// With -G, nvlink keeps a function that nothing calls, and wants what it calls.
bool provide_for_dead_code(LinkContext& context, const BuiltModule& built) {
  const Strings missing = missing_symbols(built.errors);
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
  if (missing_symbols(built.errors).empty()) return false;
  if (!launched) launched.emplace(context);

  bool has_changed = false;
  for (const size_t unit : built.job.module.owners) {
    Strings& dropped = context.units[unit].dropped_kernels;
    if (dropped.empty()) has_changed |= !(dropped = launched->idle_kernels_of(unit)).empty();
  }
  return has_changed;
}

// Steps down one method, for the pieces that failed, or for all if their link did. That cannot help objects that cannot
// be changed, or a symbol that is defined nowhere, once nvlink has reported it: only nvlink lists all that is missing.
bool use_plainer_method(LinkContext& context, const BuiltModule& built) {
  if (has_undefined_reference(built.errors) && is_defined_nowhere(context, missing_symbols(built.errors))) return false;
  if (built.errors == why_objects_cannot_join(context, built.job.module)) return false;

  const std::vector<plan::Piece>& pieces = built.job.module.pieces;
  const bool has_optimised =
      std::ranges::any_of(pieces, [](const auto& piece) { return piece.contents.method == Method::Optimised; });

  bool has_changed = false;
  for (size_t index = 0; index < pieces.size(); ++index) {
    const Method method = pieces[index].contents.method;
    const bool is_suspect = built.failed_pieces.empty() ? method == Method::Optimised || !has_optimised
                                                        : std::ranges::binary_search(built.failed_pieces, index);
    if (!is_suspect || method == Method::Given) continue;

    for (const size_t owner : method == Method::Optimised ? pieces[index].owners : pieces[index].files) {
      DeviceUnit& unit = context.units[owner];
      unit.best_method = method == Method::Optimised ? Method::Separate : Method::Given;
      if (!unit.failure) unit.failure = trim(built.errors);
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

  if (context.purpose == Purpose::Link) warn_of_dropped_join(built.job, built.errors);
  for (const size_t unit : island.members) context.units[unit].may_join_by_pointer = false;
  forget_failures(context, island.members);
  return true;
}

}  // namespace

bool learn_from_failures(LinkContext& context) {
  std::optional<LaunchedKernels> launched;
  bool has_learnt = false;
  for (const BuiltModule& built : context.built) {
    if (built.code) continue;
    has_learnt |= read_ir(context, built) || provide_for_dead_code(context, built) ||
                  drop_idle_kernels(context, built, launched) || use_plainer_method(context, built) ||
                  drop_pointer_joins(context, built);
  }
  return has_learnt;
}

}  // namespace autordc
