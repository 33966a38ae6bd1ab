// What a cubin's kernels take of a multiprocessor.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "autordc/binary/elf.hpp"

namespace autordc::cubin {

struct Kernel {
  std::string name;
  uint64_t registers = 0;
  uint64_t shared_bytes = 0;  // Static.
  bool has_launch_bounds = false;

  static auto fields(auto& self) {
    return std::tie(self.name, self.registers, self.shared_bytes, self.has_launch_bounds);
  }
};

bool is_kernel(const elf::Symbol& symbol);

// Sorted by name. None if `cubin` is empty. Throws FormatError.
std::vector<Kernel> kernels(std::string_view cubin);

// The threads in the largest block that a kernel with so many registers can launch.
uint64_t largest_block(uint64_t registers);

// The most registers with which a kernel can launch a block of so many threads.
uint64_t most_registers(uint64_t threads);

}  // namespace autordc::cubin
