// Shares the cores among the steps of one file's attempts.
//
// nvcc runs a compile's steps one after another, though many do not depend on each other. One source may also have
// several attempts under way, such as the whole-program one and its twin:
//
//     whole-program:  cudafe++ | cicc for sm_80 | cicc for sm_90        all four could run now
//     twin:           cicc for sm_80
//
// But the build is running other compiles too, and must not be swamped. So one step may always run, since the build
// gave this process a core, and each further step needs a slot (support/slots.hpp).
//
// There are no threads here. Each step is a child process, and steps are started only inside run_until(). While the
// caller waits for one attempt, the allowed steps of the others go forward too.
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
