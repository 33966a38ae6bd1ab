// Runs the real linker for the link's output.
#pragma once

#include "autordc/link/host/link_line.hpp"

namespace autordc {

// A link as it came to the hook.
struct HookedLink {
  const Context& context;
  RealLinker linker;
  Strings arguments;  // Response files and all, unless some were not meant for the linker.
  LinkerCommand command;

  [[nodiscard]] FileSearch::LinkerFolders linker_folders() const {
    return [this] { return linker.own_library_folders(command.emulation); };
  }
};

// The linker's errors are in the outcome. So is its other output, if the line has changed. There and in each listing,
// the user's files stand in place of scratch ones.
Outcome run_final_link(const HookedLink& link, LinkLine line);

inline bool has_refused(const Outcome& outcome) { return outcome.status != 0 && outcome.signal == 0; }

// `folders` is a run path. Each that lies in the wrapper toolkit of `autordc run` becomes the real toolkit's.
std::string with_real_toolkit(const std::string& folders);

}  // namespace autordc
