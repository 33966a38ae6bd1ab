// Times a program's kernels. That needs a GPU, and the CUPTI of the user's toolkit.
#pragma once

#include <set>

#include "autordc/binary/target.hpp"
#include "autordc/toolkit/context.hpp"

namespace autordc::tune {

// That of the GPUs which a program would see. Throws Error if there are none, or if they differ.
Architecture find_gpu();

// Compiles src/runtime/timer.h into a library in scratch. Throws Error.
fs::path build_timer(const Context& context);

struct KernelTime {
  uint64_t launches = 0;
  double milliseconds = 0;  // Of all its launches.
  uint64_t registers = 0;
  uint64_t threads = 0;  // In a block.
};

// What one run of a program has shown.
struct Timing {
  std::map<std::string, KernelTime> kernels;
  std::set<size_t> errors;  // What calls of CUDA's have returned.
  std::optional<std::string> cupti_error;
  size_t started_processes = 0;  // Those that have used CUDA.
  size_t ended_processes = 0;    // Those that have told of their kernels.

  // One process's, as src/runtime/timer.h writes it.
  void add_report(std::string_view text);
};

}  // namespace autordc::tune
