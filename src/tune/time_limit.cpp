#include "autordc/tune/time_limit.hpp"

#include <sys/wait.h>

#include <csignal>
#include <set>
#include <thread>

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

// Each gets a moment to pass the signal on, as a launcher of jobs must. Its own children are ours when it has ended.
Leftovers::~Leftovers() {
  using namespace std::chrono_literals;
  const Clock::time_point start = Clock::now();
  std::set<pid_t> asked;
  while (Clock::now() < start + 10s) {
    Strings children = children_of("/proc/self");
    std::erase_if(children, [this](const std::string& child) { return has(earlier_, child); });
    if (children.empty()) return;

    for (const std::string& child : children) {
      const auto process = static_cast<pid_t>(leading_number(child));
      if (asked.insert(process).second) kill(process, SIGTERM);
      if (Clock::now() > start + 2s) kill(process, SIGKILL);
      waitpid(process, nullptr, WNOHANG);
    }
    std::this_thread::sleep_for(10ms);
  }
}

}  // namespace autordc::tune
