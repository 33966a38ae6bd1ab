#include "autordc/compile/steps/host_step.hpp"

#include "autordc/support/hash.hpp"
#include "autordc/support/log.hpp"

namespace autordc {

bool HostStep::is_possible(const StepGraph& graph) {
  const auto leaves_no_machine_code = [](const std::string& word) {
    return starts_with_any(word, {"-flto", "-fembed-bitcode", "-emit-llvm"}) ||
           is_one_of(word, {"-S", "-fsyntax-only"});
  };
  return std::ranges::count(graph.steps, StepKind::Pack, &Step::kind) == 1 && has_plain_host_compiler(graph) &&
         std::ranges::none_of(graph.steps.back().words, leaves_no_machine_code);
}

HostStep::HostStep(const Context& context, const StepGraph& graph, const StepOrigin& origin, fs::path object,
                   bool has_scratch_files)
    : context_(context), graph_(graph), object_(std::move(object)), uses_blank_fatbin_(has_scratch_files) {
  if (context.step_cache().is_on()) cache_ = HostCache::of(context, graph, origin);
}

std::optional<std::string> HostStep::start(bool is_early) {
  try {
    if (uses_blank_fatbin_) early_.emplace(context_, graph_);
  } catch (const FormatError& error) {
    log("the host compiler waits for the device code: {}", error.what());
    uses_blank_fatbin_ = false;
  }
  if (is_early && !early_) return std::nullopt;
  if (!is_early) offer_stub();

  const std::string& shell = graph_.steps.back().shell;
  return fmt::format("{} {}", early_ ? early_->redirect(shell) : shell, cache_ ? cache_->options() : "");
}

void HostStep::offer_stub() {
  if (early_) early_->offer_stub();
}

const EmbeddedFatbin& HostStep::fatbin() {
  if (!fatbin_) fatbin_.emplace(MappedFile(graph_.step_of(StepKind::Pack).output).bytes());
  return *fatbin_;
}

// If the compiler reads the true fatbin, its debug information has the array's size, and clang's a checksum too.
std::string HostStep::fatbin_key() {
  if (uses_blank_fatbin_ || !host_may_use_lines(graph_)) return fatbin().frame;
  return fmt::format("{}{}{}", fatbin().frame, fatbin().data.size(),
                     is_for_clang(graph_) ? digest_of(fatbin().data) : "");
}

std::optional<Outcome> HostStep::restore() {
  const std::optional<HostCache::Result> known = cache_ ? cache_->recall(fatbin_key()) : std::nullopt;
  if (!known) return std::nullopt;

  write_file(object_, with_fatbin_replaced(known->object, kBlankFatbin, fatbin().data).value());
  return known->outcome;
}

bool HostStep::is_misled() {
  if (!early_ || std::exchange(was_checked_, true) || early_->has_read(fatbin().frame)) return false;

  log("the stub or the fatbin is in an unknown form, so the host compiler runs again");
  uses_blank_fatbin_ = false;
  early_.reset();
  return true;
}

bool HostStep::finish(const Outcome& outcome) {
  const bool had_blank_fatbin = std::exchange(early_, std::nullopt).has_value();
  if (!outcome.succeeded()) return true;

  const std::string made = is_file(object_) ? read_file(object_) : "";
  const std::optional<std::string> blank =
      with_fatbin_replaced(made, had_blank_fatbin ? kBlankFatbin : fatbin().data, kBlankFatbin);
  if (!blank) {
    log("the fatbin has no section of its own, so the host compiler needs the true one, and is not cached");
    uses_blank_fatbin_ = false;
    return !had_blank_fatbin;
  }

  if (cache_) cache_->store(fatbin_key(), {outcome, *blank});
  write_file(object_, with_fatbin_replaced(*blank, kBlankFatbin, fatbin().data).value());
  return true;
}

}  // namespace autordc
