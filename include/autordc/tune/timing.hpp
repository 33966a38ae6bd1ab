// What one run of a program has shown. Nothing here does I/O.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>

#include "autordc/support/text.hpp"

namespace autordc::tune {

struct KernelTime {
  uint64_t launches = 0;
  double milliseconds = 0;  // Of all its launches.
  uint64_t registers = 0;
  uint64_t threads = 0;  // In a block.
};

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
