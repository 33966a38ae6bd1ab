#include "autordc/tune/time_limit.hpp"

#include <csignal>

namespace autordc::tune {
namespace {

using Clock = std::chrono::steady_clock;

class LimitedChild final : public Child {
 public:
  LimitedChild(std::unique_ptr<Child> child, Clock::time_point deadline, std::atomic<bool>& has_overrun)
      : child_(std::move(child)), deadline_(deadline), has_overrun_(has_overrun) {}

  std::optional<Outcome> poll() override {
    std::optional<Outcome> outcome = child_->poll();
    if (outcome || Clock::now() < deadline_) return outcome;

    child_.reset();
    has_overrun_ = true;
    return Outcome{0, SIGKILL, {}, {}};
  }

  Outcome wait() override {
    while (true) {
      if (std::optional<Outcome> outcome = poll()) return std::move(*outcome);
      pause_for_children(std::chrono::milliseconds(5));
    }
  }

 private:
  std::unique_ptr<Child> child_;
  Clock::time_point deadline_;
  std::atomic<bool>& has_overrun_;
};

}  // namespace

std::unique_ptr<Child> LimitedRunner::start(const Command& command) {
  return std::make_unique<LimitedChild>(system_.start(command), Clock::now() + limit_, has_overrun_);
}

}  // namespace autordc::tune
