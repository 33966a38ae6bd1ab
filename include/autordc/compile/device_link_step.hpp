// The user's own -dlink.
#pragma once

#include "autordc/options/nvcc_command.hpp"

namespace autordc {

// Runs it as typed. If it lacks a provider, or autordc is to decide, it writes an empty object instead,
// and the hook does the work in the final link. Returns the exit status.
int run_device_link_step(const NvccCommand& command);

// What nvlink's errors say: that a symbol is missing, or that the files' symbols or constants do not fit together.
bool lacks_provider(std::string_view errors);
bool has_clash(std::string_view errors);

}  // namespace autordc
