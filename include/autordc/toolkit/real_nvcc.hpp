// Finds the real nvcc.
#pragma once

#include "autordc/support/files.hpp"

namespace autordc {

// AUTORDC_NVCC, else the next nvcc on PATH, then CUDA_HOME and the usual places. Never autordc itself.
const fs::path& real_nvcc();

// The toolkit's own program, beside its nvcc.profile, if real_nvcc() is that or a script that only starts it.
// Any other script may do something else each time, so nothing about it can be remembered.
const std::optional<fs::path>& nvcc_program();

}  // namespace autordc
