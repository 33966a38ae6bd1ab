// The user's own -dlink.
#pragma once

#include "autordc/options/nvcc_command.hpp"

namespace autordc {

// Runs it as typed. If it lacks a provider, or autordc is to decide, it writes an empty object instead,
// and the hook does the work in the final link. Returns the exit status.
int run_device_link_step(const NvccCommand& command);

}  // namespace autordc
