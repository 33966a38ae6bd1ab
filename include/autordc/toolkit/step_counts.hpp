// How often the cache has spared each of a compile's tools, for `autordc cache`.
#pragma once

#include "autordc/support/cache.hpp"

namespace autordc {

struct StepCount {
  uint64_t hits = 0;
  uint64_t misses = 0;
  uint64_t uncacheable = 0;  // Its key could have missed something.

  static auto fields(auto& self) { return std::tie(self.hits, self.misses, self.uncacheable); }
};

using StepCounts = std::map<std::string, StepCount>;  // By the tool's name.

// Adds one to a member of the tool's count.
void count_step(const Cache& cache, const std::string& tool, uint64_t StepCount::*member);

StepCounts read_step_counts(const Cache& cache);
void clear_step_counts(const Cache& cache);

}  // namespace autordc
