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
  uint64_t launch_bound = 0;  // The most threads that its launch bounds allow, if it has any.
  uint64_t stack_bytes = 0;
  bool has_unknown_stack = false;  // nvlink has found a recursion. ptxas does not note one.

  static auto fields(auto& self) {
    return std::tie(self.name, self.registers, self.shared_bytes, self.launch_bound, self.stack_bytes,
                    self.has_unknown_stack);
  }
};

bool is_kernel(const elf::Symbol& symbol);

// What a relocatable cubin's call graph shows.
struct PointerUse {
  bool takes_addresses = false;
  bool calls_through_pointers = false;
};

PointerUse pointer_use(const elf::File& cubin);

// Sorted by name. None if `cubin` is empty. Throws FormatError.
std::vector<Kernel> kernels(std::string_view cubin);

// Null if `kernels`, which are sorted, have none of this name.
const Kernel* find_kernel(const std::vector<Kernel>& kernels, std::string_view name);

// How many threads with so many registers a multiprocessor's registers hold.
uint64_t resident_threads(uint64_t registers);

// The threads in the largest block that a kernel with so many registers can launch.
uint64_t largest_block(uint64_t registers);

// The most registers with which a kernel can launch a block of so many threads.
uint64_t most_registers(uint64_t threads);

}  // namespace autordc::cubin
