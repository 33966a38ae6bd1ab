#include "autordc/codegen/early_baselines.hpp"

#include <atomic>

#include "autordc/support/log.hpp"
#include "autordc/support/parallel.hpp"

namespace autordc::codegen {
namespace {

bool is_slow(const plan::Piece& piece) { return std::ranges::any_of(piece.groups, &plan::KernelGroup::is_slow); }

void make_baseline(const ModuleJob& job, size_t piece, const Target& target, const std::atomic<bool>& is_done) {
  if (is_done) return;
  log("{}: making its baseline on an idle core", job.lead_of(job.module.pieces[piece]).name);
  std::vector<Part> parts = make_parts(job, piece, target, {job.module.pieces[piece].groups.size(), Way{kBaseline}});

  // Where its constants lie depends on the code of the other pieces.
  const auto has_constants = [](const Object& object) { return !object.constants.names.empty(); };
  for (Part& part : parts) {
    const bool is_final = job.module.pieces.size() == 1 || std::ranges::none_of(part.ptx.objects, has_constants);
    if (is_final && !is_done) assemble_part(job, target, part);
  }
}

void make_baselines_early(const ModuleJob& job, const std::atomic<bool>& is_done) {
  ModuleJob uncapped = job;
  uncapped.caps_for_guess.clear();

  const size_t target_count = job.targets.size();
  for_each_in_parallel(job.module.pieces.size() * target_count, [&](size_t index) {
    const size_t piece = index / target_count;
    const size_t target = index % target_count;
    try {
      if (job.is_assembled[target] && is_slow(job.module.pieces[piece]))
        make_baseline(uncapped, piece, job.targets[target], is_done);
    } catch (const Error& error) {
      log("an early baseline has failed: {}", error.what());
    }
  });
}

}  // namespace

void with_early_baselines(const ModuleJob& job, const std::function<void()>& choose) {
  if (std::ranges::none_of(job.module.pieces, is_slow)) return choose();

  std::atomic<bool> is_done = false;
  for_each_in_parallel(2, [&](size_t half) {
    if (half == 1) return make_baselines_early(job, is_done);

    const auto set = [](std::atomic<bool>* flag) { *flag = true; };
    const std::unique_ptr<std::atomic<bool>, decltype(set)> at_the_end(&is_done, set);
    choose();
  });
}

}  // namespace autordc::codegen
