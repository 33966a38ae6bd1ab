// Makes the modules' code, side by side.
#include <numeric>

#include "autordc/codegen/module_code.hpp"
#include "autordc/link/device/launch_limits.hpp"
#include "autordc/link/host/object_copies.hpp"
#include "autordc/link/passes.hpp"
#include "autordc/support/parallel.hpp"
#include "autordc/support/progress.hpp"

namespace autordc {
namespace {

uint64_t code_bytes(const BuiltModule* built) {
  const std::vector<plan::Piece>& pieces = built->job.module.pieces;
  return std::transform_reduce(pieces.begin(), pieces.end(), uint64_t{0}, std::plus(),
                               std::mem_fn(&plan::Piece::code_bytes));
}

void make(const LinkContext& context, BuiltModule& built) {
  const plan::DeviceModule& module = built.job.module;

  // A join that only a pointer suggested is dropped if its objects cannot be changed.
  if (context.plan.islands[module.island].joined_by_pointer) {
    if (std::optional<std::string> obstacle = why_objects_cannot_join(context, module)) {
      built.errors = std::move(*obstacle);
      return;
    }
  }

  try {
    built.code = codegen::make_module_code(built.job);
    keep_launch_limits(context, built);
  } catch (const codegen::PieceError& error) {
    std::tie(built.errors, built.failed_pieces) = std::pair(error.what(), error.pieces);
  } catch (const codegen::DeviceLinkError& error) {
    built.errors = error.what();
  }

  const auto has_record = [&context](size_t unit) { return context.units[unit].record.has_value(); };
  built.is_left_to_loader = !built.code && context.command.shared && std::ranges::none_of(module.files, has_record);
}

}  // namespace

void make_modules(LinkContext& context) {
  size_t piece_count = 0;
  std::vector<BuiltModule*> largest_first;
  for (const plan::DeviceModule& module : context.modules) {
    context.built.push_back(
        {codegen::describe_job(context, module, context.members, context.request, context.tool_messages)});
    largest_first.push_back(&context.built.back());
    piece_count += module.pieces.size();
  }
  std::ranges::stable_sort(largest_first, std::greater(), code_bytes);

  Progress progress("linking device code", piece_count);
  for_each_in_parallel(largest_first.size(), [&](size_t index) {
    BuiltModule& built = *largest_first[index];
    built.job.on_piece_done = [&progress] { progress.finish_one(); };
    make(context, built);
  });
}

}  // namespace autordc
