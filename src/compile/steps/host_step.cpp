#include "autordc/compile/steps/host_step.hpp"

#include "autordc/support/hash.hpp"
#include "autordc/support/log.hpp"
#include "autordc/toolkit/stub.hpp"

namespace autordc {

namespace {

// Asked to pack nothing, fatbinary shows the text that this toolkit puts around the data.
std::string ask_for_blank_frame(const Context& context, const StepGraph& graph) {
  const Step& pack = graph.step_of(StepKind::Pack);
  const std::optional<fs::path> program = binary_of(graph, pack.words[0]);
  if (!program) throw FormatError("{} is a wrapper", pack.words[0]);

  Strings words{*program, "-64"};
  if (pack.has("--device-c")) words.emplace_back("--device-c");
  return context.step_cache().remember(digest_of("frame", stamp_of(*program), words), [&] {
    const fs::path file = context.scratch().new_folder() / "empty.c";
    words.push_back("--embedded-fatbin=" + file.native());
    if (!context.run({.words = words}).succeeded()) throw FormatError("{} cannot pack nothing", pack.words[0]);
    return EmbeddedFatbin(read_file(file)).frame;
  });
}

}  // namespace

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
    : context_(context), graph_(graph), object_(std::move(object)) {
  if (context.step_cache().is_on()) cache_ = HostCache::of(context, graph, origin);
  try {
    if (has_scratch_files) blank_frame_ = ask_for_blank_frame(context, graph);
  } catch (const FormatError& error) {
    log("the host compiler waits for the device code: {}", error.what());
  }
}

bool HostStep::can_start_early() const {
  const bool may_be_cached = cache_ && cache_->has_entry();
  return blank_frame_ && !may_be_cached && is_whole_stub(read_if_there(graph_.stub()));
}

std::string HostStep::start() {
  std::string shell = graph_.steps.back().shell;
  if (cache_) shell += ' ' + cache_->options();
  if (!blank_frame_) return shell;

  const fs::path folder = context_.scratch().new_folder();
  const fs::path host_text = folder / graph_.host_text().filename();
  unchecked_stub_ = read_if_there(graph_.stub());
  fs::create_symlink(graph_.host_text(), host_text);
  write_file(folder / graph_.stub().filename(), *unchecked_stub_);
  write_file(folder / graph_.embedded_fatbin().filename(), *blank_frame_);
  return replace_all(shell, graph_.host_text().native(), host_text.native());
}

const EmbeddedFatbin& HostStep::fatbin() {
  if (!fatbin_) fatbin_.emplace(MappedFile(graph_.embedded_fatbin()).bytes());
  return *fatbin_;
}

// If the compiler reads the true fatbin, its debug information has the array's size, and clang's a checksum too.
std::string HostStep::fatbin_key() {
  if (blank_frame_ || !host_may_use_lines(graph_)) return fatbin().frame;
  if (graph_.is_for_clang()) return fatbin().frame + digest_of(fatbin().data);
  return fatbin().frame + std::to_string(fatbin().data.size());
}

std::optional<Outcome> HostStep::restore() {
  if (!cache_) return std::nullopt;
  const std::optional<HostCache::Result> known = cache_->recall(fatbin_key());
  if (!known) return std::nullopt;

  write_file(object_, with_fatbin_replaced(known->object, kBlankFatbin, fatbin().data).value());
  return known->outcome;
}

bool HostStep::is_misled() {
  const std::optional<std::string> stub = std::exchange(unchecked_stub_, std::nullopt);
  if (!stub || (stub == read_file(graph_.stub()) && blank_frame_ == fatbin().frame)) return false;

  log("the stub or the fatbin is in an unknown form, so the host compiler runs again");
  blank_frame_.reset();
  return true;
}

bool HostStep::finish(const Outcome& outcome) {
  if (!outcome.succeeded()) return true;

  const std::string_view given = blank_frame_ ? kBlankFatbin : fatbin().data;
  std::optional<std::string> blank;
  if (is_file(object_)) blank = with_fatbin_replaced(read_file(object_), given, kBlankFatbin);
  if (!blank) {
    log("the fatbin has no section of its own, so the host compiler needs the true one, and is not cached");
    return !std::exchange(blank_frame_, std::nullopt);
  }

  if (cache_) cache_->store(fatbin_key(), {outcome, *blank});
  write_file(object_, with_fatbin_replaced(*blank, kBlankFatbin, fatbin().data).value());
  return true;
}

}  // namespace autordc
