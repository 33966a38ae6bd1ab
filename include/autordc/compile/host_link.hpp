// A link of objects alone, for which nvcc would only start the host compiler.
#pragma once

#include "autordc/options/nvcc_command.hpp"
#include "autordc/toolkit/context.hpp"

namespace autordc {

// Before that one command, nvcc runs the host's preprocessor to learn its version. Remembering the command spares
// that, which pays for the hook. Nothing if the link is not of this simple kind.
std::optional<Command> direct_host_link(const Context& context, const NvccCommand& command);

}  // namespace autordc
