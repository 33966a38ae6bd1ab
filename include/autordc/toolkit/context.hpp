// What one run of autordc works with: its settings, the toolkit, the cache, scratch folders, and a way to run programs.
//
// `main` makes one and hands it down, so a function's parameters show whether it may start a tool, and a unit test
// can run a whole pass against a fake Runner. Only the log, signals and the guardian belong to the process instead.
#pragma once

#include <memory>

#include "autordc/support/cache.hpp"
#include "autordc/support/process.hpp"
#include "autordc/support/scratch.hpp"
#include "autordc/support/settings.hpp"
#include "autordc/toolkit/real_nvcc.hpp"
#include "autordc/toolkit/toolkit.hpp"

namespace autordc {

// Copies share all that they hold, and are safe to use from several threads.
class Context {
 public:
  // `runner` must outlive it.
  Context(Environment typed_settings, Runner& runner);

  // A new context, with these in place of the settings of the same names.
  [[nodiscard]] Context with_settings(Environment typed_settings) const;
  [[nodiscard]] Context with_runner(Runner& runner) const;

  // Each is worked out when it is first asked for, and throws an Error if it cannot be. So a link of host code needs
  // no toolkit, and `autordc help` needs nothing.
  [[nodiscard]] const Settings& settings() const;
  [[nodiscard]] const Cache& cache() const;
  [[nodiscard]] const RealNvcc& nvcc() const;
  [[nodiscard]] const Toolkit& toolkit() const;

  // For the steps of compiles, which are many and large. It has half of the room, so it pushes nothing else out.
  [[nodiscard]] const Cache& step_cache() const;

  // The program that AUTORDC_LAUNCHER names, as the first word of a command. No words without that setting.
  [[nodiscard]] const Strings& launcher() const;

  [[nodiscard]] Scratch& scratch() const;

  // Every program gets the settings in its environment, since it may start the linker hook.
  [[nodiscard]] std::unique_ptr<Child> start(Command command) const;
  Outcome run(Command command) const { return start(std::move(command))->wait(); }
  [[noreturn]] void become(const Strings& words, Environment environment = {}) const;

 private:
  struct State;
  std::shared_ptr<State> state_;
};

}  // namespace autordc
