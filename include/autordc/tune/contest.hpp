// Which ways of making one group of kernels are worth a run, and which of them wins. Nothing here does I/O.
//
//     methods      each once
//     caps         of the fastest methods, each once
//     finalists    the few fastest, twice more
//     challenger   the fastest of those, by turns with the default, until its gain is clear or is not
//
// The fastest of many noisy runs looks faster than it is. So only the runs of the last step can beat the default.
#pragma once

#include "autordc/codegen/candidates.hpp"
#include "autordc/tune/timer.hpp"

namespace autordc::tune {

using codegen::Way;

// One run's times of the group's kernels, by name.
using Sample = std::map<std::string, KernelTime>;

double total_of(const Sample& sample);

struct Entrant {
  Way way;
  std::vector<Sample> samples{};
  bool has_failed = false;

  // Medians, in ms. It must have a sample.
  [[nodiscard]] double time() const;
  [[nodiscard]] double time_of(const std::string& kernel) const;
};

enum class Verdict { Gain, NoGain, Undecided };

// Of as many runs of each, which were made by turns.
Verdict judge(const std::vector<double>& challenger, const std::vector<double>& standard);

struct Contest {
  Sample launched;                // The group's kernels in the first run.
  std::set<std::string> bounded;  // Those with launch bounds, which take no cap.
  bool uses_pointers = false;
  bool is_hot = false;            // If not, it is timed only with the default and as with -rdc=true.
  std::vector<Entrant> entrants;  // The first is the default.

  // The last step's times.
  std::vector<double> challenger_times{};
  std::vector<double> default_times{};

  // Whether other ways may win. They cannot if the default's own runs do not all launch its kernels.
  [[nodiscard]] bool is_open() const { return is_hot && !entrants[0].has_failed; }

  // Null if it has not been tried.
  [[nodiscard]] const Entrant* find(const Way& way) const;

  // A run in which one of the kernels is missing, or which has failed, drops the way for good.
  void add_run(const Way& way, const Timing& timing);
  void add_failure(const Way& way);

  [[nodiscard]] std::vector<Way> methods() const;
  [[nodiscard]] std::vector<Way> caps() const;
  [[nodiscard]] std::vector<Way> finalists() const;

  // Nothing if no way seems to gain.
  [[nodiscard]] std::optional<Way> challenger() const;

  // After a run of the challenger and one of the default.
  Verdict take_turn(const Way& challenger);
};

// The caps below `registers` at which more blocks of that size fit a multiprocessor, the highest first.
std::vector<size_t> lower_caps(size_t registers, size_t threads);

}  // namespace autordc::tune
