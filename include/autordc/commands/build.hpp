// How `autordc run` runs a build, once it has its variables.
#pragma once

#include <functional>

#include "autordc/toolkit/context.hpp"

namespace autordc::commands {

// Is called now and then with the command's process ID, until it returns false.
using Look = std::function<bool(pid_t)>;

// Runs the command as if this process had become it, and ends as it does.
int run_as_child(const Context& context, const Strings& words, const Environment& variables, const Look& look);

// The same, with a warning if the build compiles without autordc.
int run_and_watch(const Context& context, const Strings& words, const Environment& variables);

}  // namespace autordc::commands
