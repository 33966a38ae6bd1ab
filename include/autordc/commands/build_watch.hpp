// Tells the user of `autordc run` when the build has found the real nvcc by a way of its own.
//
// nvcc leaves no trace of who started it, so the build's processes are looked at now and then. That cannot see into a
// server that the build only talks to, such as Bazel's.
#pragma once

#include "autordc/toolkit/context.hpp"

namespace autordc::commands {

// Runs the command as if this process had become it, and ends as it does.
int run_and_watch(const Context& context, const Strings& words, const Environment& variables);

}  // namespace autordc::commands
