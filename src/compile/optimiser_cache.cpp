#include "autordc/compile/optimiser_cache.hpp"

#include "autordc/support/compress.hpp"
#include "autordc/support/hash.hpp"
#include "autordc/support/log.hpp"
#include "autordc/toolkit/step_counts.hpp"

namespace autordc {
namespace {

constexpr const char* kOptimiser = "cicc's optimiser";

// A hit runs the front end twice.
constexpr int kLeastTimesFrontEnd = 2;

}  // namespace

bool OptimiserCache::can_serve(const Step& step) {
  return step.kind == StepKind::DeviceFrontEnd && !has(step.words, "-olto") && !has(step.words, "-lto");
}

OptimiserCache::OptimiserCache(const Context& context, const Step& step, std::string command_key, std::string shell)
    : cache_(context.step_cache()),
      step_(step),
      command_key_(std::move(command_key)),
      shell_(std::move(shell)),
      ir_(context.scratch().new_folder() / "key.ltoir"),
      start_(fs::last_write_time(ir_.parent_path())) {}

std::string OptimiserCache::first_command() const { return cat(shell_, " -olto ", ir_.native()); }

std::string OptimiserCache::key() const { return digest_of(kOptimiser, command_key_, MappedFile(ir_).bytes()); }

// A file that is still being written has a key that nothing was stored under.
std::optional<std::string> OptimiserCache::shorter_command() {
  if (ptx_ || !is_file(ir_) || std::exchange(seen_bytes_, fs::file_size(ir_)) == seen_bytes_) return std::nullopt;

  ptx_ = cache_.find(key());
  if (!ptx_) return std::nullopt;

  log("cached: the PTX of this IR, so cicc runs again without its optimiser");
  count_step(cache_, kOptimiser, &StepCount::hits);
  return with_file(step_, without_writing_module_id(shell_), "-o", ir_) + " -lto";
}

void OptimiserCache::finish(const Outcome& outcome) const {
  if (ptx_) return write_file(step_.output, zstd_decompress(*ptx_));

  // Nothing tells whether any other message is the optimiser's.
  if (!outcome.succeeded() || !StepMessages::of(outcome).is_silent_once_mended() || !is_file(ir_)) return;

  const fs::file_time_type middle = fs::last_write_time(ir_);
  if (fs::last_write_time(step_.output) - middle < kLeastTimesFrontEnd * (middle - start_)) return;

  const MappedFile ptx(step_.output);
  count_step(cache_, kOptimiser, &StepCount::misses);
  if (ptx.bytes().size() <= kMostUnpackedBytes) cache_.store(key(), zstd_compress(ptx.bytes(), Effort::Least));
}

}  // namespace autordc
