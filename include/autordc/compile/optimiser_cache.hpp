// Spares cicc's optimiser after an edit that leaves the device code as it was.
//
// cicc reads the host code too, so any edit makes it run. It is asked to write its IR as well, which it does before it
// starts to optimise, and which changes nothing else. If the cache has the PTX of that IR, cicc is stopped. It finishes
// its other files only at its end, so it then runs again without the optimiser. That pays only if the optimiser takes
// far longer than the front end, and only then is the PTX kept.
//
// The lowered code in *.cudafe1.gpu could not serve as the key, since it lacks attributes such as __cluster_dims__.
#pragma once

#include "autordc/toolkit/cached_step.hpp"

namespace autordc {

class OptimiserCache {
 public:
  // Whether the step is one of cicc's that writes only PTX.
  static bool can_serve(const Step& step);

  // `shell` is the step's command, which is about to run.
  OptimiserCache(const Context& context, const Step& step, std::string command_key, std::string shell);

  [[nodiscard]] std::string first_command() const;

  // Call it while that runs. Once the cache has the PTX, it returns the command to run in its place.
  std::optional<std::string> shorter_command();

  // For when either has ended.
  void finish(const Outcome& outcome) const;

 private:
  [[nodiscard]] std::string key() const;

  const Cache& cache_;
  const Step& step_;
  std::string command_key_;
  std::string shell_;
  fs::path ir_;
  fs::file_time_type start_;
  uintmax_t seen_bytes_ = 0;
  std::optional<std::string> ptx_;
};

}  // namespace autordc
