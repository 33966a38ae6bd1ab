// Ends each program that takes too long. A link must not use this, as its result would then differ from run to run.
#pragma once

#include <atomic>

#include "autordc/support/process.hpp"

namespace autordc::tune {

class LimitedRunner final : public Runner {
 public:
  explicit LimitedRunner(std::chrono::seconds limit) : limit_(limit) {}

  // A child that is ended has the outcome of SIGKILL.
  std::unique_ptr<Child> start(const Command& command) override;
  void become(const Strings& words, const Environment& environment) override { system_.become(words, environment); }

  // Whether it has ended one since the last call.
  bool take_overrun() { return has_overrun_.exchange(false); }

 private:
  SystemRunner system_;
  std::chrono::seconds limit_;
  std::atomic<bool> has_overrun_ = false;
};

// When this is destroyed, it ends the processes that have become ours since it was made. Those are all that a program
// has left behind, as the guardian makes this process their reaper.
class Leftovers {
 public:
  Leftovers() = default;
  Leftovers(const Leftovers&) = delete;
  Leftovers& operator=(const Leftovers&) = delete;
  ~Leftovers();

 private:
  Strings earlier_ = children_of("/proc/self");
};

}  // namespace autordc::tune
