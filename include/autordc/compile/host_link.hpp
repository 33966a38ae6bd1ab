// A link of objects alone, for which nvcc would only start the host compiler.
#pragma once

#include "autordc/options/nvcc_command.hpp"

namespace autordc {

// Before that one command, nvcc runs the host's preprocessor to learn its version. Remembering the command spares
// that, which pays for the hook. Returns only if the link is not of this simple kind.
void become_host_link(const NvccCommand& command);

}  // namespace autordc
