// Runs the steps of one nvcc command as soon as their inputs are there, and ends as nvcc would have.
//
// The module ID is a string that makes a file's private names unique, and all front ends must agree on it. In nvcc's
// listing the device front ends wait for it, and the host's works it out from the file's first external name. Here a
// front end that is ready sooner works it out for itself. If the two then differ, as they may where that name is only
// in one side's text, the step runs again with the right one. Under rdc that is common, so there the device's front
// end chooses the ID, and the host's waits for it.
//
// A step is first looked for in the cache (toolkit/cached_step.hpp, compile/steps/host_step.hpp).
#pragma once

#include <deque>

#include "autordc/compile/steps/host_step.hpp"
#include "autordc/compile/steps/optimiser_cache.hpp"
#include "autordc/compile/steps/scheduler.hpp"

namespace autordc {

// How far a compile has come. Each stage has all of those before it.
enum class Stage {
  Nothing,
  Text,      // It is preprocessed.
  Ptx,       // The device front ends have run.
  Cubins,    // So has ptxas.
  HostText,  // So has the host's front end.
  Product,   // So has all else.
};

struct StepOptions {
  std::optional<fs::path> object{};  // In place of the one in the listing.
  bool has_scratch_files = false;    // If not, the object may depend on the files' names, and the user may read them.
  StepOrigin origin{};
  std::optional<std::string> unknown_option{};  // It keeps the front ends and ptxas out of the cache.
  bool can_write_ir = false;
};

class StepRun {
 public:
  StepRun(const Context& context, StepGraph graph, StepOptions options, Scheduler& scheduler);
  StepRun(const StepRun&) = delete;
  StepRun& operator=(const StepRun&) = delete;
  ~StepRun() { scheduler_.remove(*this); }

  // Takes the host's preprocessed text from `other`, and the device's too if asked.
  void borrow_texts(const StepRun& other, bool device_texts);

  // Lets the steps up to `stage` run, whenever the scheduler does.
  void allow(Stage stage) { allowed_ = std::max(allowed_, stage); }

  // Waits for them. After a failure, it waits only for those that nvcc would have run before it. False if one failed.
  bool reach(Stage stage);

  // What the steps that have ended printed, in nvcc's order, up to the first that failed.
  [[nodiscard]] Outcome outcome() const;

  [[nodiscard]] bool has_passed(StepKind kind) const;

  // For when all messages will be shown. True if some step must run again, as its cached ones have old line numbers.
  bool renew_messages();

  // Makes the host compiler's step run again, with one more option.
  void redo_host_compile(std::string_view option);

  // The rest is for the scheduler. take_news() collects the steps that have ended, and acts on what they have written.
  void take_news();
  [[nodiscard]] std::optional<size_t> next_step() const;
  void start(size_t step);
  [[nodiscard]] size_t running() const;

 private:
  struct Job {
    std::unique_ptr<Child> child;
    std::optional<Outcome> outcome;
    std::optional<fs::path> own_module_id;  // Until it is known to be right.
    bool had_other_module_id = false;
    bool was_looked_up = false;
    std::optional<CachedStep> cached;
    std::optional<OptimiserCache> optimiser;
  };

  [[nodiscard]] bool has_succeeded(size_t step) const;
  [[nodiscard]] size_t first_failure() const;
  [[nodiscard]] bool is_wanted(size_t step, Stage stage) const;
  [[nodiscard]] bool waits_for_module_id(size_t step) const;
  [[nodiscard]] bool is_module_id_known() const;
  [[nodiscard]] bool is_waiting(size_t step) const;
  [[nodiscard]] bool can_start_host_early() const;
  [[nodiscard]] bool is_ready(size_t step) const;
  [[nodiscard]] fs::path module_id_file(size_t step) const;
  [[nodiscard]] std::string shell_for(size_t step);
  void launch(size_t step, const std::string& shell);
  void collect(size_t step);
  void look_up(size_t step);
  void undo(size_t step);
  void check_module_ids();
  bool renew_lines(const std::vector<size_t>& steps);
  void follow_host();
  bool look_up_next();

  const Context& context_;
  StepGraph graph_;
  StepOptions options_;
  Scheduler& scheduler_;
  Stage allowed_ = Stage::Nothing;
  bool has_module_id_ = false;  // Other steps may be reading it, so a writer that runs again does that too.
  bool has_host_step_;
  std::optional<HostStep> host_;
  std::optional<Outcome> host_outcome_;  // Until the object has its fatbin.
  std::deque<Job> jobs_;                 // One for each step.
};

}  // namespace autordc
