// Shares the cores among the steps of one file's attempts.
#pragma once

#include <functional>
#include <list>

#include "autordc/support/slots.hpp"

namespace autordc {

class StepRun;

class Scheduler {
 public:
  // `threads` is the value of nvcc's --threads, if the user gave one.
  explicit Scheduler(std::optional<size_t> threads) : threads_(threads) {}

  // An earlier run's steps go first.
  void add(StepRun& run) { runs_.push_back(&run); }
  void remove(StepRun& run) { runs_.remove(&run); }

  // Steps that are running when it returns go on running.
  void run_until(const std::function<bool()>& is_done);

 private:
  [[nodiscard]] size_t running() const;
  bool make_room();
  bool start_next();

  std::optional<size_t> threads_;
  std::list<StepRun*> runs_;
  std::list<Slot> slots_;
};

}  // namespace autordc
