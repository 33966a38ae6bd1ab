// Holds the contests of all the groups of kernels that a program launches.
//
// Groups are made apart, so one trial, which is one run, tries the next way of each of them.
#pragma once

#include <deque>

#include "autordc/link/tuning/kernels.hpp"
#include "autordc/link/tuning/saved_module.hpp"
#include "autordc/tune/contest.hpp"
#include "autordc/tune/program.hpp"
#include "autordc/tune/time_limit.hpp"

namespace autordc::tune {

// Its job has only the target that the GPU runs.
struct LoadedModule : SavedModule {
  std::vector<tuning::Kernel> kernels;

  [[nodiscard]] std::string target() const { return untuned.job.targets[0].name(); }
};

struct Group {
  const LoadedModule* module;
  std::vector<const tuning::Kernel*> kernels;  // Those that are launched.
  Contest contest;
  std::optional<Way> winner{};  // Nothing for the default.
};

struct Trials {
  std::deque<LoadedModule> modules;  // With those that launch nothing.
  std::vector<Group> groups;
};

// Throws Error if the program launches nothing that can be tuned. `context` must outlive the result.
Trials prepare_trials(const Context& context, const Program& program, const Architecture& gpu, bool has_built);

// Sets the winners. `tools` runs the programs of the context.
void run_trials(const Context& context, LimitedRunner& tools, const Program& program, Trials& trials);

}  // namespace autordc::tune
