#include "autordc/compile/step_run.hpp"

#include "autordc/support/error.hpp"
#include "autordc/support/log.hpp"
#include "autordc/toolkit/launcher.hpp"

namespace autordc {
namespace {

constexpr std::string_view kModuleIdOption = "--module_id_file_name";

Stage stage_of(StepKind kind) {
  if (kind <= StepKind::Dependencies) return Stage::Text;
  if (kind == StepKind::DeviceFrontEnd) return Stage::Ptx;
  if (kind == StepKind::HostFrontEnd) return Stage::HostText;
  return kind == StepKind::Assemble ? Stage::Cubins : Stage::Product;
}

bool is_front_end(const Step& step) {
  return step.kind == StepKind::HostFrontEnd || step.kind == StepKind::DeviceFrontEnd;
}

}  // namespace

StepRun::StepRun(const Context& context, StepGraph graph, StepOptions options, Scheduler& scheduler)
    : context_(context),
      graph_(std::move(graph)),
      options_(std::move(options)),
      scheduler_(scheduler),
      may_start_host_early_(options_.has_scratch_files && options_.object && context_.launcher().empty() &&
                            EarlyHost::is_possible(graph_)),
      jobs_(graph_.steps.size()) {
  // A launcher may start a server, which outlives our folder.
  if (context_.launcher().empty()) graph_.environment["TMPDIR"] = context_.scratch().new_folder();

  for (Step& step : graph_.steps) {
    if (step.kind == StepKind::HostCompile && options_.object)
      step.shell = with_file(step, step.shell, "-o", *options_.object);
    if (is_front_end(step) && !options_.seed.empty() && !has(step.words, "--frandom-seed"))
      step.shell = replace_all(step.shell, " --gnu_version", cat(" --frandom-seed ", options_.seed, " --gnu_version"));

    // shell_for() may have to change this file's name. If that cannot be done, it must throw now, while nvcc can still
    // be run whole.
    if (is_front_end(step)) with_file(step, step.shell, kModuleIdOption, {});
  }

  scheduler_.add(*this);
}

void StepRun::borrow_texts(const StepRun& other, bool device_texts) {
  const auto architecture_macros = [](const Step& step) {
    const auto names_architecture = [](const std::string& word) { return word.starts_with("-D__CUDA_ARCH"); };
    Strings words;
    std::ranges::copy_if(step.words, std::back_inserter(words), names_architecture);
    return words;
  };

  for (size_t index = 0; index < jobs_.size(); ++index) {
    const Step& own = graph_.steps[index];
    const bool is_wanted =
        own.kind == StepKind::HostPreprocess || (device_texts && own.kind == StepKind::DevicePreprocess);
    for (size_t lender = 0; is_wanted && lender < other.jobs_.size(); ++lender) {
      const Step& theirs = other.graph_.steps[lender];
      if (theirs.kind != own.kind || architecture_macros(theirs) != architecture_macros(own) ||
          !other.has_succeeded(lender))
        continue;

      if (!is_same_file(theirs.output, own.output))
        fs::copy_file(theirs.output, own.output, fs::copy_options::overwrite_existing);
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
    if (!step_outcome || (step_outcome->succeeded() && has(graph_.steps[step].words, "-lto"))) continue;
    all = {step_outcome->status, step_outcome->signal, all.output + step_outcome->output,
           all.errors + step_outcome->errors};
  }
  return all;
}

// Under rdc, a kernel that is instantiated for a lambda makes the host's front end settle the ID before it has met an
// external name. Frameworks have such kernels in their headers, so there the two would differ in every file.
bool StepRun::waits_for_module_id(size_t step) const {
  const Step& own = graph_.steps[step];
  return is_front_end(own) && own.kind != graph_.steps[graph_.module_id_writer].kind && has(own.words, "--device-c") &&
         has(own.words, "--extended-lambda") && is_wanted(graph_.module_id_writer, allowed_);
}

std::optional<size_t> StepRun::next_step() const {
  // The lowest rank goes first. A relocatable attempt may be a guess, which its device side proves right or wrong, so
  // its host front end comes last. The host compiler waits for the stub, so the stub's writer goes before the other
  // architectures.
  const auto rank = [this](size_t step) {
    const Step& own = graph_.steps[step];
    return std::tuple(own.kind == StepKind::HostFrontEnd && has(own.words, "--device-c"), own.kind,
                      step != graph_.stub_writer);
  };

  std::optional<size_t> best;
  for (size_t step = 0; step < jobs_.size(); ++step) {
    const bool is_ready =
        is_wanted(step, allowed_) && !jobs_[step].child && !waits_for_module_id(step) &&
        std::ranges::all_of(graph_.steps[step].needs, [this](size_t need) { return has_succeeded(need); });
    if (is_ready && (!best || rank(step) < rank(*best))) best = step;
  }
  return best;
}

// The step's command. A front end that cannot count on the module ID being there is told to work out its own.
std::string StepRun::shell_for(size_t step) {
  const Step& own = graph_.steps[step];
  if (!is_front_end(own) || step == graph_.module_id_writer) return own.shell;

  // A launcher's cache must get the same command however the steps were timed.
  if (has_succeeded(graph_.module_id_writer) && (context_.launcher().empty() || jobs_[step].had_other_module_id))
    return own.shell;

  const fs::path shared_id_file = own.value_of(kModuleIdOption);
  jobs_[step].own_module_id =
      (is_scratch_path(shared_id_file.native()) ? shared_id_file.parent_path() : context_.scratch().new_folder()) /
      cat("own-", step, ".module_id");
  return replace_all(with_file(own, own.shell, kModuleIdOption, jobs_[step].own_module_id), kModuleIdOption,
                     cat("--gen_module_id_file ", kModuleIdOption));
}

void StepRun::launch(size_t step, const std::string& shell) {
  jobs_[step].child = context_.start(
      {.words = {"/bin/sh", "-c", "exec " + with_launcher(context_.launcher(), graph_.steps[step], shell)},
       .environment = graph_.environment,
       .errors_are_shown = true});
}

// The dependency file is written with the object, by whoever delivers that.
void StepRun::start(size_t step) {
  if (graph_.steps[step].kind != StepKind::Dependencies) return launch(step, shell_for(step));
  jobs_[step].outcome.emplace();
}

bool StepRun::can_start_host_early() const {
  return may_start_host_early_ && is_wanted(*graph_.host_compile, allowed_) && !jobs_[*graph_.host_compile].child &&
         has_passed(StepKind::HostFrontEnd);
}

void StepRun::start_host_early() {
  may_start_host_early_ = false;
  try {
    launch(*graph_.host_compile, early_host_.emplace(context_, graph_).redirect(graph_.steps.back().shell));
  } catch (const FormatError& error) {
    log("the host compiler waits for the device code: ", error.what());
  }
}

// Stops the step or forgets its result, so that it can run again. What has read its output must run again too.
void StepRun::undo(size_t step) {
  jobs_[step].child.reset();
  jobs_[step].outcome.reset();
  jobs_[step].own_module_id.clear();
  if (step == graph_.host_compile) early_host_.reset();

  for (size_t later = step + 1; later < jobs_.size(); ++later) {
    if (has(graph_.steps[later].needs, step)) undo(later);
  }
}

void StepRun::redo_host_compile(std::string_view option) {
  graph_.steps.back().shell += cat(' ', option);
  undo(*graph_.host_compile);
}

// Runs a front end again if the module ID that it worked out was wrong. A front end writes its ID when it has read the
// text, long before it ends, so it can be stopped early.
void StepRun::check_module_ids() {
  if (!has_succeeded(graph_.module_id_writer)) return;

  for (size_t step = 0; step < jobs_.size(); ++step) {
    const fs::path& id_file = jobs_[step].own_module_id;
    const std::string own_id = is_file(id_file) ? read_file(id_file) : "";
    if (id_file.empty() || (own_id.empty() && !has_succeeded(step))) continue;

    if (own_id == read_file(graph_.steps[step].value_of(kModuleIdOption))) {
      jobs_[step].own_module_id.clear();
    } else {
      log("the front ends chose different module IDs, so one runs again");
      undo(step);
      jobs_[step].had_other_module_id = true;
      std::error_code ignored;
      fs::remove(graph_.steps[step].value_of("--stub_file_name"), ignored);
    }
  }
}

void StepRun::feed_early_host() {
  if (!early_host_) return;

  if (jobs_[*graph_.stub_writer].own_module_id.empty()) early_host_->offer_stub();
  if (!has_passed(StepKind::Pack) || early_host_->offer_fatbin()) return;

  log("the stub or the fatbin is in an unknown form, so the host compiler runs again");
  undo(*graph_.host_compile);
}

void StepRun::take_news() {
  for (Job& job : jobs_) {
    if (job.child) job.outcome = job.child->poll();
    if (job.outcome) job.child.reset();
  }
  check_module_ids();

  // nvcc would not have started the steps that follow a failure.
  for (size_t step = first_failure() + 1; step < jobs_.size(); ++step) {
    if (jobs_[step].child) undo(step);
  }

  feed_early_host();
  if (early_host_ && jobs_[*graph_.host_compile].outcome) early_host_.reset();
}

}  // namespace autordc
