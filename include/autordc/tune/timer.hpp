// What timing a kernel needs of the machine: a GPU, and the CUPTI of the user's toolkit.
#pragma once

#include "autordc/binary/target.hpp"
#include "autordc/toolkit/context.hpp"

namespace autordc::tune {

// That of the GPUs which a program would see. Throws Error if there are none, or if they differ.
Architecture find_gpu();

// Compiles src/runtime/timer.h into a library in scratch. Throws Error.
fs::path build_timer(const Context& context);

}  // namespace autordc::tune
