// Holds the contests of all the groups of kernels that a program launches.
//
// Groups are made apart, so one trial, which is one run, tries the next way of each of them.
#pragma once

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

  [[nodiscard]] const Way& default_way() const { return contest.entrants[0].way; }
};

// By group. The others have their default code, and their times do not count.
using Ways = std::map<size_t, Way>;

struct Trial {
  Ways ways;
  TrialCode code;
};

struct Trials {
  std::deque<LoadedModule> modules;  // With those that launch nothing.
  std::vector<Group> groups;
  Trial standard;              // The default code of all the groups.
  std::set<std::string> told;  // The first lines of the notes on what could not be made.
};

// Throws Error if the program launches nothing that can be tuned. `context` must outlive the result.
Trials prepare_trials(const Context& context, const Program& program, const Architecture& gpu, bool has_built);

// Makes them side by side. A link may cap a way, or refuse it, so each trial has the ways that were made.
std::vector<Trial> make_trials(Trials& trials, LimitedRunner& tools, const std::vector<Ways>& asked);

// Such as "render with LTO, relocatable, capped 64".
std::string describe(const Group& group, const Way& way);

// Sets the winners. `tools` runs the programs of the context.
void run_trials(LimitedRunner& tools, const Program& program, Trials& trials);

}  // namespace autordc::tune
