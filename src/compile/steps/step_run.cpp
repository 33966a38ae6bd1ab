#include "autordc/compile/steps/step_run.hpp"

#include "autordc/support/log.hpp"
#include "autordc/toolkit/launcher.hpp"

namespace autordc {
namespace {

Stage stage_of(StepKind kind) {
  if (kind <= StepKind::Dependencies) return Stage::Text;
  if (kind == StepKind::DeviceFrontEnd) return Stage::Ptx;
  if (kind == StepKind::HostFrontEnd) return Stage::HostText;
  return kind == StepKind::Assemble ? Stage::Cubins : Stage::Product;
}

Strings architecture_macros(const Step& step) {
  Strings words = step.words;
  std::erase_if(words, [](const std::string& word) { return !word.starts_with("-D__CUDA_ARCH"); });
  return words;
}

// Under rdc the host's front end often settles on another module ID than the device's would, and it runs last. The
// object need not be nvcc's own, so the device's choice stands, and nothing runs twice.
void let_device_choose_module_id(StepGraph& graph) {
  Step& writer = graph.steps[graph.module_id_writer];
  if (writer.kind != StepKind::HostFrontEnd || !writer.has("--device-c")) return;

  std::erase(writer.words, kWritesModuleId);
  writer.shell = without_writing_module_id(writer.shell);

  graph.module_id_writer = *graph.stub_writer;
  Step& device = graph.steps[graph.module_id_writer];
  device.words.emplace_back(kWritesModuleId);
  device.shell = with_writing_module_id(device.shell);
}

}  // namespace

StepRun::StepRun(const Context& context, StepGraph graph, StepOptions options, Scheduler& scheduler)
    : context_(context),
      graph_(std::move(graph)),
      options_(std::move(options)),
      scheduler_(scheduler),
      has_host_step_(graph_.host_compile && options_.object && context_.launcher().empty() &&
                     HostStep::is_possible(graph_)),
      jobs_(graph_.steps.size()) {
  // A launcher may start a server, which outlives our folder.
  if (context_.launcher().empty()) {
    graph_.environment["TMPDIR"] = context_.scratch().new_folder();
    ask_for_huge_pages(graph_.environment);
    let_device_choose_module_id(graph_);
  }
  options_.origin.keeps_lines |= graph_.host_compile && (!has_host_step_ || host_may_use_lines(graph_));

  for (Step& step : graph_.steps) {
    if (step.kind == StepKind::HostCompile && options_.object)
      step.shell = with_file(step, step.shell, "-o", *options_.object);
    if (!step.is_front_end()) continue;

    const std::string seeded = fmt::format(" --frandom-seed 0x{} --gnu_version", options_.origin.seed);
    if (options_.origin.gives_seed && !step.has("--frandom-seed"))
      step.shell = replace_all(step.shell, " --gnu_version", seeded);

    // shell_for() may have to change this file's name. If that cannot be done, it must throw now, while nvcc can still
    // be run whole.
    with_file(step, step.shell, kModuleIdOption, {});
  }

  scheduler_.add(*this);
}

void StepRun::borrow_texts(const StepRun& other, bool device_texts) {
  for (size_t index = 0; index < jobs_.size(); ++index) {
    const Step& own = graph_.steps[index];
    if (own.kind != StepKind::HostPreprocess && !(device_texts && own.kind == StepKind::DevicePreprocess)) continue;

    for (size_t lender = 0; lender < other.jobs_.size(); ++lender) {
      const Step& theirs = other.graph_.steps[lender];
      const bool has_same_text = theirs.kind == own.kind && architecture_macros(theirs) == architecture_macros(own);
      if (!has_same_text || !other.has_succeeded(lender)) continue;

      if (!is_same_file(*theirs.output, *own.output))
        fs::copy_file(*theirs.output, *own.output, fs::copy_options::overwrite_existing);
      jobs_[index].outcome = other.jobs_[lender].outcome;
    }
  }
}

bool StepRun::has_succeeded(size_t step) const { return jobs_[step].outcome && jobs_[step].outcome->succeeded(); }

bool StepRun::has_passed(StepKind kind) const {
  for (size_t step = 0; step < jobs_.size(); ++step) {
    if (graph_.steps[step].kind == kind && (!has_succeeded(step) || step > first_failure())) return false;
  }
  return true;
}

// The number of steps if none has failed.
size_t StepRun::first_failure() const {
  const auto has_failed = [](const Job& job) { return job.outcome && !job.outcome->succeeded(); };
  return static_cast<size_t>(std::ranges::find_if(jobs_, has_failed) - jobs_.begin());
}

bool StepRun::is_wanted(size_t step, Stage stage) const {
  return !jobs_[step].outcome && stage_of(graph_.steps[step].kind) <= stage && step < first_failure();
}

size_t StepRun::running() const {
  return static_cast<size_t>(std::ranges::count_if(jobs_, [](const Job& job) { return job.child != nullptr; }));
}

bool StepRun::reach(Stage stage) {
  allow(stage);
  scheduler_.run_until([&] {
    for (size_t step = 0; step < jobs_.size(); ++step) {
      if (is_wanted(step, stage)) return false;
    }
    return true;
  });
  return first_failure() == jobs_.size();
}

Outcome StepRun::outcome() const {
  Outcome all;
  for (size_t step = 0; step < jobs_.size() && all.succeeded(); ++step) {
    const std::optional<Outcome>& step_outcome = jobs_[step].outcome;
    // A run of cicc that writes only IR says again what the other one says.
    if (!step_outcome || (step_outcome->succeeded() && graph_.steps[step].has("-lto"))) continue;
    all = {step_outcome->status, step_outcome->signal, all.output + step_outcome->output,
           all.errors + step_outcome->errors};
  }
  return all;
}

// Under rdc, the two sides often differ: a kernel that is instantiated for a lambda, or cuRAND's headers, make the
// host's front end settle the ID before it has met an external name. So there it waits until the ID is written.
bool StepRun::waits_for_module_id(size_t step) const {
  const Step& own = graph_.steps[step];
  return own.is_front_end() && own.kind != graph_.steps[graph_.module_id_writer].kind && own.has("--device-c") &&
         is_wanted(graph_.module_id_writer, allowed_) && !is_module_id_known();
}

// A front end writes its ID when it has read the text, long before it ends. A launcher may write it at any time.
bool StepRun::is_module_id_known() const {
  const size_t writer = graph_.module_id_writer;
  if (has_module_id_) return true;

  const fs::path file = graph_.steps[writer].value_of(kModuleIdOption);
  const bool is_fresh = jobs_[writer].child && options_.has_scratch_files && context_.launcher().empty();
  return is_fresh && is_file(file) && fs::file_size(file) > 0;
}

bool StepRun::is_waiting(size_t step) const {
  const bool has_started = jobs_[step].child || (step == graph_.host_compile && host_outcome_);
  return is_wanted(step, allowed_) && !has_started;
}

bool StepRun::is_ready(size_t step) const {
  return is_waiting(step) && !waits_for_module_id(step) &&
         std::ranges::all_of(graph_.steps[step].needs, [this](size_t need) { return has_succeeded(need); });
}

// A stub may not be trusted while its writer's module ID is in doubt.
bool StepRun::can_start_host_early() const {
  return host_ && is_waiting(*graph_.host_compile) && !jobs_[*graph_.stub_writer].own_module_id &&
         host_->can_start_early();
}

std::optional<size_t> StepRun::next_step() const {
  // The lowest rank goes first. A relocatable attempt may be a guess, which its device side proves right or wrong, so
  // its host front end comes last. The host compiler waits for the stub, so the stub's writer goes before the other
  // architectures.
  const auto rank = [this](size_t step) {
    const Step& own = graph_.steps[step];
    return std::tuple(own.kind == StepKind::HostFrontEnd && own.has("--device-c"), own.kind,
                      step != graph_.stub_writer);
  };

  std::optional<size_t> best;
  for (size_t step = 0; step < jobs_.size(); ++step) {
    if (is_ready(step) && (!best || rank(step) < rank(*best))) best = step;
  }
  if (!best && can_start_host_early()) return graph_.host_compile;
  return best;
}

// The step's command. A front end that cannot count on the module ID being there is told to work out its own.
std::string StepRun::shell_for(size_t step) {
  const Step& own = graph_.steps[step];
  if (!own.is_front_end()) return own.shell;
  if (step == graph_.module_id_writer) return has_module_id_ ? without_writing_module_id(own.shell) : own.shell;

  // A launcher's cache must get the same command however the steps were timed.
  if (is_module_id_known() && (context_.launcher().empty() || jobs_[step].had_other_module_id)) return own.shell;

  fs::path folder = fs::path(own.value_of(kModuleIdOption)).parent_path();
  if (!is_scratch_path(folder.native())) folder = context_.scratch().new_folder();
  jobs_[step].own_module_id = folder / fmt::format("own-{}.module_id", step);
  return with_writing_module_id(with_file(own, own.shell, kModuleIdOption, *jobs_[step].own_module_id));
}

void StepRun::launch(size_t step, const std::string& shell) {
  jobs_[step].child = context_.start(
      {.words = {"/bin/sh", "-c", "exec " + with_launcher(context_.launcher(), graph_.steps[step], shell)},
       .environment = graph_.environment,
       .errors_are_shown = true});
}

void StepRun::start(size_t step) {
  const Step& own = graph_.steps[step];
  Job& job = jobs_[step];
  if (own.kind == StepKind::HostCompile && host_) return launch(step, host_->start());

  const std::string shell = shell_for(step);
  if (!job.cached || !options_.can_write_ir || !OptimiserCache::can_serve(own)) return launch(step, shell);

  job.optimiser.emplace(context_, own, *job.cached, shell, module_id_file(step));
  launch(step, job.optimiser->first_command());
}

// ptxas has none, and gets that of the file.
fs::path StepRun::module_id_file(size_t step) const {
  const Step& front_end = graph_.steps[graph_.steps[step].is_front_end() ? step : graph_.module_id_writer];
  return jobs_[step].own_module_id.value_or(front_end.value_of(kModuleIdOption));
}

// Ends the step if it need not run. The dependency file is written with the object, by whoever delivers that.
// A launcher has a cache of its own, and the user expects it to see every step.
void StepRun::look_up(size_t step) {
  const Step& own = graph_.steps[step];
  Job& job = jobs_[step];
  job.was_looked_up = true;
  if (own.kind == StepKind::Dependencies || graph_.is_idle(own)) job.outcome.emplace();
  if (job.outcome || !context_.step_cache().is_on() || !context_.launcher().empty()) return;

  if (own.kind == StepKind::HostCompile) {
    if (host_) job.outcome = host_->restore();
    if (!host_) note_uncacheable(context_, own, "it is a wrapper, or writes more than an object of machine code");
    return;
  }
  if (!own.is_front_end() && own.kind != StepKind::Assemble) return;
  if (options_.unknown_option) return note_uncacheable(context_, own, "of " + *options_.unknown_option);

  if (!job.cached || own.kind == StepKind::Assemble)
    job.cached = CachedStep::of(context_, graph_, own, options_.origin);
  if (!job.cached) return;

  const bool is_told_id = own.is_front_end() && !contains(shell_for(step), kWritesModuleId);
  job.outcome = job.cached->restore(module_id_file(step), is_told_id);
  if (!job.outcome) job.own_module_id.reset();
}

void StepRun::collect(size_t step) {
  Job& job = jobs_[step];
  std::optional<Outcome> outcome = job.child->poll();
  if (!outcome) return;

  job.child.reset();
  if (job.optimiser) {
    if (const std::optional<std::string> next = job.optimiser->next_command(*outcome)) return launch(step, *next);
    job.optimiser.reset();
  }

  if (job.cached) job.cached->store(*outcome, module_id_file(step));
  if (step == graph_.host_compile && host_) {
    host_outcome_ = std::move(outcome);
  } else {
    job.outcome = std::move(outcome);
  }
}

// Stops the step or forgets its result, so that it can run again. What has read its output must run again too.
void StepRun::undo(size_t step) {
  jobs_[step].child.reset();
  jobs_[step].outcome.reset();
  jobs_[step].own_module_id.reset();
  jobs_[step].was_looked_up = false;
  jobs_[step].optimiser.reset();
  if (step == graph_.host_compile) {
    host_.reset();
    host_outcome_.reset();
  }

  for (size_t later = step + 1; later < jobs_.size(); ++later) {
    if (has(graph_.steps[later].needs, step)) undo(later);
  }
}

void StepRun::redo_host_compile(std::string_view option) {
  graph_.steps.back().shell.append(" ").append(option);
  undo(*graph_.host_compile);
}

// Runs a front end again if the module ID that it worked out was wrong. A front end writes its ID when it has read the
// text, long before it ends, so it can be stopped early.
void StepRun::check_module_ids() {
  has_module_id_ |= has_succeeded(graph_.module_id_writer);
  if (!is_module_id_known()) return;

  for (size_t step = 0; step < jobs_.size(); ++step) {
    const std::optional<fs::path>& id_file = jobs_[step].own_module_id;
    if (!id_file) continue;
    const std::string own_id = read_if_there(*id_file);
    if (own_id.empty() && !has_succeeded(step)) continue;

    if (own_id == read_file(graph_.steps[step].value_of(kModuleIdOption))) {
      jobs_[step].own_module_id.reset();
      continue;
    }

    log("the front ends chose different module IDs, so one runs again");
    undo(step);
    jobs_[step].had_other_module_id = true;
    std::error_code ignored;
    if (const auto stub = graph_.steps[step].find("--stub_file_name")) fs::remove(*stub, ignored);
  }
}

// True if some of the steps had old line numbers, and so will run again.
bool StepRun::renew_lines(const std::vector<size_t>& steps) {
  bool had_old_lines = false;
  for (const size_t step : steps) {
    std::optional<CachedStep>& cached = jobs_[step].cached;
    if (!cached || !cached->has_old_lines()) continue;

    log("there are messages to show, so {} runs for their line numbers", tool_of(graph_.steps[step]));
    cached->insist_on_lines();
    undo(step);
    had_old_lines = true;
  }
  return had_old_lines;
}

bool StepRun::renew_messages() {
  std::vector<size_t> speakers;
  for (size_t step = 0; step < jobs_.size(); ++step) {
    if (jobs_[step].outcome && !jobs_[step].outcome->errors.empty()) speakers.push_back(step);
  }
  return renew_lines(speakers);
}

void StepRun::follow_host() {
  const size_t step = graph_.host_compile.value_or(0);
  if (!has_host_step_ || !is_wanted(step, allowed_) || !has_passed(StepKind::HostFrontEnd)) return;
  if (!host_) host_.emplace(context_, graph_, options_.origin, *options_.object, options_.has_scratch_files);

  // Its messages take their lines from the front ends' files.
  const bool has_messages = host_outcome_ ? !StepMessages::of(*host_outcome_).is_silent() : host_->expects_messages();
  if (has_messages && renew_lines(graph_.steps[step].needs)) return;

  if (!has_passed(StepKind::Pack)) return;

  if (host_->is_misled()) {
    jobs_[step].child.reset();
  } else if (host_outcome_ && host_->finish(*host_outcome_)) {
    jobs_[step].outcome = host_outcome_;
  }
  host_outcome_.reset();
}

bool StepRun::look_up_next() {
  for (size_t step = 0; step < jobs_.size(); ++step) {
    if (jobs_[step].was_looked_up || !is_ready(step)) continue;
    look_up(step);
    return true;
  }
  return false;
}

void StepRun::take_news() {
  for (size_t step = 0; step < jobs_.size(); ++step) {
    if (jobs_[step].child) collect(step);
  }

  // All that the cache has is taken before anything starts, as it may show that a step is not wanted.
  do {
    check_module_ids();
    follow_host();
  } while (look_up_next());

  // nvcc would not have started the steps that follow a failure.
  for (size_t step = first_failure() + 1; step < jobs_.size(); ++step) {
    if (jobs_[step].child) undo(step);
  }
}

}  // namespace autordc
