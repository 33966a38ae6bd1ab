// The commands that start the real nvcc.
#pragma once

#include "autordc/options/nvcc_command.hpp"
#include "autordc/toolkit/context.hpp"

namespace autordc {

Command nvcc_invocation(const Context& context, const NvccCommand& command);

// Tools such as bear make a compile database by watching which compilers a build starts. They must see the user's
// command once, and none of ours. So nvcc is started with that command for nothing but its version, and gets the source
// of each real run in an options file. A wrapper may look for the source, and is left as it is.
void show_to_observers(const Context& context, const NvccCommand& command);
Command private_invocation(const Context& context, NvccCommand command);

}  // namespace autordc
