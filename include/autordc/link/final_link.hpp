// Runs the real linker for the link's output.
#pragma once

#include "autordc/link/real_linker.hpp"
#include "autordc/options/linker_command.hpp"

namespace autordc {

// Puts the user's files in place of the scratch files that a text names.
using RestoreNames = std::function<std::string(std::string)>;

// `command` is the link as it came, and `words` what it has become. The linker's errors are in the outcome. So is its
// other output, if the line has scratch files, whose names are then restored there and in each listing.
Outcome run_final_link(const Context& context, const RealLinker& linker, const LinkerCommand& command, Strings words,
                       RestoreNames restore = {});

inline bool has_refused(const Outcome& outcome) { return outcome.status != 0 && outcome.signal == 0; }

}  // namespace autordc
