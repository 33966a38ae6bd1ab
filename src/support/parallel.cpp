#include "autordc/support/parallel.hpp"

#include <condition_variable>
#include <list>
#include <mutex>
#include <thread>

#include "autordc/support/guardian.hpp"
#include "autordc/support/signals.hpp"
#include "autordc/support/slots.hpp"

namespace autordc {
namespace {

// Workers take the jobs. The calling thread only hires them, so it finds a slot that comes free during a long job.
// One worker needs no slot, and that need not stay the same one: whichever ends, a slot goes back.
class Crew {
 public:
  Crew(size_t count, const std::function<void(size_t)>& job) : job_(job), failures_(count) {}

  std::vector<std::exception_ptr> run() {
    constexpr std::chrono::milliseconds kPause(20);  // A free token gives no signal.
    std::vector<std::jthread> workers;
    std::list<Slot> slots;
    std::unique_lock lock(mutex_);

    while (next_ < failures_.size() || working_ > 0) {
      while (next_ < failures_.size() && (working_ == 0 || take_slot(slots))) {
        workers.emplace_back(&Crew::work, this, next_);
        ++next_;
        ++working_;
      }
      has_ended_.wait_for(lock, kPause);
      while (!slots.empty() && slots.size() >= working_) slots.pop_back();
    }
    return std::move(failures_);
  }

 private:
  static bool take_slot(std::list<Slot>& slots) {
    std::optional<Slot> slot = Slot::try_take(Sharing::WithOtherCommands);
    if (slot) slots.push_back(std::move(*slot));
    return slot.has_value();
  }

  void work(size_t index) {
    while (true) {
      std::exception_ptr failure;
      try {
        job_(index);
      } catch (...) {
        failure = std::current_exception();
      }

      const std::scoped_lock lock(mutex_);
      failures_[index] = failure;
      if (next_ == failures_.size()) {
        --working_;
        return has_ended_.notify_one();
      }
      index = next_++;
    }
  }

  const std::function<void(size_t)>& job_;
  std::vector<std::exception_ptr> failures_;  // One for each job.
  std::mutex mutex_;
  std::condition_variable has_ended_;
  size_t next_ = 0;
  size_t working_ = 0;
};

}  // namespace

void for_each_in_parallel(size_t count, const std::function<void(size_t)>& job) {
  if (count > 0) claim_own_core();
  if (count == 1) job(0);

  // The guardian is forked, so it must be started before any thread.
  if (count > 1) child_group();
  const std::vector<std::exception_ptr> failures = Crew(count > 1 ? count : 0, job).run();

  stop_if_interrupted();
  for (const std::exception_ptr& failure : failures) {
    if (failure) std::rethrow_exception(failure);
  }
}

}  // namespace autordc
