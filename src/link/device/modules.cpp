// Makes the modules' code, side by side.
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
  uint64_t bytes = 0;
  for (const plan::Piece& piece : built->job.module.pieces) bytes += piece.code_bytes;
  return bytes;
}

Failure failure_of(const codegen::DeviceLinkError& error, std::vector<size_t> pieces) {
  Strings missing = missing_symbols(error.what());
  const Failure::Cause cause = missing.empty() ? Failure::Cause::Code : Failure::Cause::MissingSymbols;
  return {cause, error.what(), std::move(missing), std::move(pieces)};
}

std::optional<Failure> failure_of_objects(const LinkContext& context, const plan::DeviceModule& module) {
  // Any other join is refused for that when it is registered.
  if (!context.plan.islands[module.island].has_guess) return std::nullopt;
  for (const size_t unit : module.owners) {
    if (const std::optional<std::string> obstacle = why_object_cannot_join(context, unit))
      return Failure{.cause = Failure::Cause::Objects, .errors = *obstacle, .units = {unit}};
  }
  return std::nullopt;
}

void make(const LinkContext& context, BuiltModule& built) {
  const plan::DeviceModule& module = built.job.module;
  built.failure = failure_of_objects(context, module);
  if (built.failure) return;

  try {
    if (!built.code) built.code = codegen::make_module_code(built.job);
    built.originals = original_kernels(context, built.job);
    built.changes = find_kernel_changes(built);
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
  // An override for one module leaves the others as they were.
  std::map<std::string, std::optional<codegen::ModuleCode>> made;
  for (BuiltModule& built : std::exchange(context.built, {})) made[built.key] = std::move(built.code);
  if (context.modules.empty()) return;  // Such a link needs no toolkit.

  const std::optional<fs::path> device_runtime = context.device_runtime();
  size_t piece_count = 0;
  std::vector<BuiltModule*> largest_first;
  for (const plan::DeviceModule& module : context.modules) {
    context.built.push_back({codegen::describe_job(context, module, context.units, context.request)});
    BuiltModule& built = context.built.back();
    built.job.device_runtime = device_runtime;
    built.job.measures_all_baselines = context.purpose == Purpose::Explain;
    built.job.caps_for_guess = register_caps_of(context, module);
    built.key = codegen::module_key(built.job);
    built.code = std::exchange(made[built.key], std::nullopt);
    largest_first.push_back(&built);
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
