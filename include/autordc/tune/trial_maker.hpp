// Makes the device code of trials, side by side.
#pragma once

#include <mutex>

#include "autordc/tune/trials.hpp"

namespace autordc::tune {

// By group. The others have their default code, and their times do not count.
using Ways = std::map<size_t, Way>;

struct Trial {
  Ways ways;
  TrialCode code;
};

class TrialMaker {
 public:
  TrialMaker(const Context& context, LimitedRunner& tools, const std::vector<Group>& groups);

  // It has all the groups.
  [[nodiscard]] const Trial& default_trial() const { return default_; }

  // A link may cap a way, or refuse it. Each trial has the ways that were made.
  std::vector<Trial> make(const std::vector<Ways>& asked);

 private:
  void make_module(const LoadedModule& module, const Ways& asked, Trial& trial);

  const Context& context_;
  LimitedRunner& tools_;
  const std::vector<Group>& groups_;
  Trial default_;

  std::mutex mutex_;
  std::map<std::string, std::string> notes_;  // By their first lines, each with the first cause.
  std::set<std::string> told_;
};

// Such as "render with LTO, relocatable, capped 64".
std::string describe(const Group& group, const Way& way);

}  // namespace autordc::tune
