// Finds the real nvcc.
#pragma once

#include "autordc/options/nvcc_command.hpp"

namespace autordc {

// AUTORDC_NVCC, else the next nvcc on PATH, then CUDA_HOME and the usual places. Never autordc itself.
const fs::path& real_nvcc();

// The toolkit's own program, beside its nvcc.profile, if real_nvcc() is that or a script that only starts it.
// Any other script may do something else each time, so nothing about it can be remembered.
const std::optional<fs::path>& nvcc_program();

// Tools such as bear make a compile database by watching which compilers a build starts. They must see the user's
// command once, and none of ours. So nvcc is started with that command for nothing but its version, and gets the source
// of each real run in an options file. A wrapper may look for the source, and is left as it is.
void show_to_observers(const NvccCommand& command);
Command private_invocation(NvccCommand command);

}  // namespace autordc
