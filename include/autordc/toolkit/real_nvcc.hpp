// Finds the real nvcc.
#pragma once

#include "autordc/support/files.hpp"
#include "autordc/support/settings.hpp"

namespace autordc {

struct RealNvcc {
  fs::path path;

  // The toolkit's own program, beside its nvcc.profile, if `path` is that or a script that only starts it.
  // Any other script may do something else each time, so nothing about it can be remembered.
  std::optional<fs::path> program;
};

// AUTORDC_NVCC, else the next nvcc on PATH, then CUDA_HOME and the usual places. Never autordc itself.
RealNvcc find_real_nvcc(const Settings& settings);

}  // namespace autordc
