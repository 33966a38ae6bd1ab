// Makes the modules' code, side by side.
#include <numeric>

#include "autordc/codegen/module_code.hpp"
#include "autordc/link/device/launch_limits.hpp"
#include "autordc/link/host/object_copies.hpp"
#include "autordc/link/passes.hpp"
#include "autordc/support/parallel.hpp"
#include "autordc/support/progress.hpp"
#include "autordc/toolkit/device_messages.hpp"

namespace autordc {
namespace {

uint64_t code_bytes(const BuiltModule* built) {
  const std::vector<plan::Piece>& pieces = built->job.module.pieces;
  return std::transform_reduce(pieces.begin(), pieces.end(), uint64_t{0}, std::plus(),
                               std::mem_fn(&plan::Piece::code_bytes));
}

Failure failure_of(const codegen::DeviceLinkError& error, std::vector<size_t> pieces) {
  Strings missing = missing_symbols(error.what());
  const Failure::Cause cause = missing.empty() ? Failure::Cause::Code : Failure::Cause::MissingSymbols;
  return {cause, error.what(), std::move(missing), std::move(pieces)};
}

void make(const LinkContext& context, BuiltModule& built) {
  const plan::DeviceModule& module = built.job.module;

  // A join that only a pointer suggested is dropped if its objects cannot be changed.
  if (context.plan.islands[module.island].joined_by_pointer) {
    if (std::optional<std::string> obstacle = why_objects_cannot_join(context, module)) {
      built.failure = {Failure::Cause::Objects, std::move(*obstacle)};
      return;
    }
  }

  try {
    built.code = codegen::make_module_code(built.job);
    keep_launch_limits(context, built);
  } catch (const codegen::PieceError& error) {
    built.failure = failure_of(error, error.pieces);
  } catch (const codegen::DeviceLinkError& error) {
    built.failure = failure_of(error, {});
  }

  const auto has_record = [&context](size_t unit) { return context.units[unit].record.has_value(); };
  built.is_left_to_loader = !built.code && context.command.shared && std::ranges::none_of(module.files, has_record);
}

}  // namespace

void make_modules(LinkContext& context) {
  size_t piece_count = 0;
  std::vector<BuiltModule*> largest_first;
  for (const plan::DeviceModule& module : context.modules) {
    context.built.push_back({codegen::describe_job(context, module, context.members, context.request)});
    context.built.back().job.measures_all_baselines = context.purpose == Purpose::Explain;
    largest_first.push_back(&context.built.back());
    piece_count += module.pieces.size();
  }
  std::ranges::stable_sort(largest_first, std::greater(), code_bytes);

  Progress progress("linking device code", piece_count);
  for_each_in_parallel(largest_first.size(), [&](size_t index) {
    BuiltModule& built = *largest_first[index];
    std::vector<std::once_flag> assembled(built.job.module.pieces.size());
    built.job.on_piece_assembled = [&](size_t piece) {
      std::call_once(assembled[piece], &Progress::finish_one, &progress);
    };
    make(context, built);
    built.job.on_piece_assembled = [](size_t) {};
  });
}

}  // namespace autordc
