// Makes CMake link through the hook when only CMAKE_CUDA_COMPILER is set. docs/build-tools.md says how.
#pragma once

#include "autordc/options/nvcc_command.hpp"
#include "autordc/toolkit/context.hpp"

namespace autordc {

bool is_cmake_identification(const NvccCommand& command);

// CMake takes the first word of the link line that nvcc prints as its linker for CUDA targets. We name a launcher
// there.
int answer_cmake_identification(const Context& context, const NvccCommand& command);

// The launcher: `words` is a host compiler and its arguments.
int launch_host_link(const Context& context, const Strings& words);

}  // namespace autordc
