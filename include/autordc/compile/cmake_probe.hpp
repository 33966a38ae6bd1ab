// Makes CMake link through the hook when only CMAKE_CUDA_COMPILER is set. docs/build-tools.md has the user's side.
//
// CMake links CUDA targets with the host compiler, not with nvcc, so autordc would not see the link. But CMake learns
// how to link from two probes, and autordc can answer both.
//
// First it builds CMakeCUDACompilerId.cu with `nvcc -v`, and takes the first word of the link line as its linker for
// CUDA targets. We name a launcher there: a script that runs the host compiler with the hook's -B option.
//
//     nvcc prints    #$ g++ ... -Wl,--start-group ...
//     CMake reads    #$ "/build/CMakeFiles/3.25.1/autordc-host-link" ... -Wl,--start-group ...
//
// Then it links CMakeCUDACompilerABI through that launcher with -v, and notes the libraries on ld's line. It adds those
// to any target that holds CUDA code but is linked as C++, C or Fortran. The launcher puts the -B option among them, so
// these links are hooked too.
#pragma once

#include "autordc/options/nvcc_command.hpp"
#include "autordc/toolkit/context.hpp"

namespace autordc {

bool is_cmake_identification(const NvccCommand& command);

// Runs the real nvcc, and prints its output with the launcher in the link line.
int answer_cmake_identification(const Context& context, const NvccCommand& command);

// The launcher: `words` is a host compiler and its arguments.
int launch_host_link(const Context& context, const Strings& words);

}  // namespace autordc
