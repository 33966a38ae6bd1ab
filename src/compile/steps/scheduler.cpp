#include "autordc/compile/steps/scheduler.hpp"

#include "autordc/compile/steps/step_run.hpp"

namespace autordc {

size_t Scheduler::running() const {
  size_t count = 0;
  for (const StepRun* run : runs_) count += run->running();
  return count;
}

// Whether one more step may start. It takes a slot if that needs one.
bool Scheduler::make_room() {
  if (running() == 0) return true;
  if (threads_ > 0 && running() >= threads_) return false;
  if (running() <= slots_.size()) return true;

  // A user who gives --threads has asked for those cores, so other compiles' claims do not count.
  std::optional<Slot> slot = Slot::try_take(threads_ ? Sharing::OnlyWithMake : Sharing::WithOtherCommands);
  if (slot) slots_.push_back(std::move(*slot));
  return slot.has_value();
}

// False if nothing was started.
bool Scheduler::start_next() {
  for (StepRun* run : runs_) {
    const std::optional<size_t> step = run->next_step();
    if (!step) continue;
    if (!make_room()) return false;
    run->start(*step);
    return true;
  }

  return false;
}

void Scheduler::run_until(const std::function<bool()>& is_done) {
  // A child's end cuts the pause short. This is for what gives no signal: a free token, or a file that has come.
  constexpr std::chrono::milliseconds kPause(20);

  claim_own_core();
  while (true) {
    for (StepRun* run : runs_) run->take_news();
    while (start_next()) {
    }

    // Give back the slots that are not in use. The first step needs none.
    while (!slots_.empty() && slots_.size() >= running()) slots_.pop_back();

    if (is_done()) return;
    pause_for_children(kPause);
  }
}

}  // namespace autordc
