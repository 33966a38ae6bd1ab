// nvcc's -prune, which takes the code for other GPUs out of a link's objects and archives.
//
// nvcc prunes only beside its own device link, and the hook must plan with the files as they are. So the hook gets
// nvcc's command for nvprune, and runs it last, on the files of the finished line.
#pragma once

#include "autordc/link/final_link.hpp"
#include "autordc/options/nvcc_command.hpp"

namespace autordc {

// If nvcc would prune, this takes the options for that out of `command`, and gives the variables that tell the hook.
Environment hand_pruning_to_hook(const Context& context, NvccCommand& command);

// In the hook: puts a pruned copy in place of each of the line's files that has device code.
void prune_if_wanted(const HookedLink& link, LinkLine& line);

}  // namespace autordc
