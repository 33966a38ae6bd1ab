// nvcc's -prune, which takes the code for other GPUs out of a link's objects and archives.
//
// nvcc prunes only beside its own device link, and the hook must plan with the files as they are. So the hook gets
// nvcc's command for nvprune, and runs it last, on the files of the finished line.
#pragma once

#include "autordc/link/inputs/file_search.hpp"
#include "autordc/options/nvcc_command.hpp"
#include "autordc/toolkit/context.hpp"

namespace autordc {

// If nvcc would prune, this takes the options for that out of `command`, and gives the variables that tell the hook.
Environment hand_pruning_to_hook(const Context& context, NvccCommand& command);

// The linker's words, with a pruned copy in place of each file that has device code. Each copy's path is `folder`,
// followed by the whole path of its original.
Strings with_pruned_files(const Context& context, const Strings& words, const FileSearch::LinkerFolders& linker_folders,
                          const fs::path& folder);

// In the hook.
bool is_pruning_wanted();

}  // namespace autordc
