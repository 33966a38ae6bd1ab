// Runs the user's command with its kernels timed, and with other code in its modules. No file of the user's is changed:
// a module's glue takes that code from a scratch folder. See src/runtime/glue.h.
#pragma once

#include "autordc/link/context.hpp"
#include "autordc/tune/timer.hpp"

namespace autordc::tune {

// By the tuning ID of each module, a file that `write_trial_code` has made.
using TrialCode = std::map<std::string, fs::path>;

fs::path write_trial_code(const BuiltModule& built);

struct Run {
  std::optional<std::string> failure;  // Follows the command's name.
  Timing timing;
};

class Program {
 public:
  // Runs it once, as it was built. Throws Error if that fails, or if it cannot be timed.
  Program(const Context& context, Strings words, fs::path timer, std::chrono::seconds time_limit);

  [[nodiscard]] const Strings& words() const { return words_; }
  [[nodiscard]] const std::string& name() const { return words_[0]; }
  [[nodiscard]] const Timing& first_timing() const { return first_; }
  [[nodiscard]] const Strings& loaded_modules() const { return loaded_modules_; }

  // It has failed too if CUDA gave it an error that the first run did not get.
  [[nodiscard]] Run run(const TrialCode& code) const;

 private:
  [[nodiscard]] Run run_in(const fs::path& folder, std::chrono::seconds time_limit) const;

  const Context& context_;
  Strings words_;
  fs::path timer_;
  Timing first_;
  Strings loaded_modules_;
  std::chrono::seconds time_limit_{};  // For the later runs.
};

}  // namespace autordc::tune
