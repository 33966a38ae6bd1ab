#include "autordc/compile/steps/optimiser_cache.hpp"

#include "autordc/support/compress.hpp"
#include "autordc/support/hash.hpp"
#include "autordc/support/log.hpp"
#include "autordc/toolkit/step_counts.hpp"

namespace autordc {
namespace {

constexpr const char* kOptimiser = "cicc's optimiser";

// For each byte of its PTX, the optimiser takes about ten times as long as the front end takes for a byte of its text.
constexpr size_t kMostTextForPtx = 2;

}  // namespace

bool OptimiserCache::can_serve(const Step& step) { return step.kind == StepKind::DeviceFrontEnd && !step.writes_ir(); }

OptimiserCache::OptimiserCache(const Context& context, const Step& step, const CachedStep& cached, std::string shell,
                               fs::path id_file)
    : context_(context),
      step_(step),
      code_shows_lines_(cached.code_shows_lines()),
      shell_(std::move(shell)),
      id_file_(std::move(id_file)),
      key_(digest_of(kOptimiser, cached.command_key(), std::to_string(code_shows_lines_))),
      last_(context.step_cache().recall<Entry>(key_)) {}

// It writes none of the step's own files, which other steps may be waiting for.
std::string OptimiserCache::command_for_ir(std::string_view text, const std::string& name) const {
  const fs::path input = folder_ / (name + ".ii");
  write_file(input, code_shows_lines_ ? text : replace_all(text, "\n", "\n#line 1\n"));

  std::string shell = replace_all(without_writing_module_id(step_.shell), *step_.input(), input.native());
  for (const char* option : {"--gen_c_file_name", "--gen_device_file_name", "--stub_file_name"})
    shell = with_file(step_, shell, option, folder_ / "unused");
  shell = with_file(step_, shell, kModuleIdOption, folder_ / "module_id");
  return with_file(step_, shell, "-o", folder_ / (name + ".ir")) + " -lto";
}

std::string OptimiserCache::first_command() {
  if (!last_) return shell_;

  running_ = Running::Comparison;
  folder_ = context_.scratch().new_folder();
  write_file(folder_ / "module_id", last_->module_id);
  if (!last_->ir_digest) return command_for_ir(zstd_decompress(last_->text), "last");
  return command_for_ir(read_file(*step_.input()), "new");
}

bool OptimiserCache::has_last_module_id() const { return last_ && last_->module_id == read_file(id_file_); }

std::optional<std::string> OptimiserCache::next_command(const Outcome& outcome) {
  const Running ended = std::exchange(running_, Running::All);
  if (ended == Running::All) {
    // Nothing tells whether any other message is the optimiser's.
    if (StepMessages::of(outcome).is_silent_once_mended()) store_ptx();
    return std::nullopt;
  }
  if (!outcome.succeeded()) return shell_;

  if (ended == Running::FrontEnd) {
    if (!has_last_module_id()) return shell_;
    log("cached: the PTX of this IR, so cicc ran without its optimiser");
    count_step(context_.step_cache(), kOptimiser, &StepCount::hits);
    write_file(*step_.output, zstd_decompress(last_->ptx));
    return std::nullopt;
  }

  if (!last_->ir_digest) {
    last_->ir_digest = digest_of(read_file(folder_ / "last.ir"));
    last_->text.clear();
    context_.step_cache().store(key_, serialize(*last_));
    return first_command();
  }

  ir_digest_ = digest_of(read_file(folder_ / "new.ir"));
  if (ir_digest_ != last_->ir_digest) return shell_;
  running_ = Running::FrontEnd;
  return shell_ + " -lto";
}

void OptimiserCache::store_ptx() const {
  const MappedFile text(*step_.input());
  const MappedFile ptx(*step_.output);
  const size_t ptx_bytes = ptx.bytes().size();
  if (text.bytes().size() > kMostTextForPtx * ptx_bytes || kMostTextForPtx * ptx_bytes > kMostUnpackedBytes) return;

  Entry entry{read_file(id_file_), zstd_compress(ptx.bytes(), Effort::Least), {}, {}};
  if (has_last_module_id()) entry.ir_digest = ir_digest_;
  if (!entry.ir_digest) entry.text = zstd_compress(text.bytes(), Effort::Least);

  count_step(context_.step_cache(), kOptimiser, &StepCount::misses);
  context_.step_cache().store(key_, serialize(entry));
}

}  // namespace autordc
