// What a kernel must keep of the code that -rdc=true would make of it, which is its baseline. Nothing here does I/O.
#pragma once

#include <array>

#include "autordc/ptx/call_graph.hpp"

namespace autordc::codegen {

// nvlink gives relocatable code's dynamic shared memory no more alignment than this.
constexpr uint32_t kLinkedAlignment = 16;

// What a kernel takes, with all that it calls.
struct Usage {
  uint64_t registers = 0;
  uint64_t launch_bound = 0;  // As cubin::Kernel has it.
  ptx::StackUse stack{};
  std::optional<uint64_t> spill_bytes{};  // Those that it stores. Only known of the code that autordc assembles.
  uint64_t shared_bytes = 0;              // Static.
  bool uses_pointers = false;

  static auto fields(auto& self) {
    return std::tie(self.registers, self.launch_bound, self.stack, self.spill_bytes, self.shared_bytes,
                    self.uses_pointers);
  }

  // In threads.
  [[nodiscard]] uint64_t largest_block() const;
};

enum class Limit : uint8_t {
  Stack,         // Where the driver cannot know how much stack it needs, it needs no more.
  Frame,         // Its local memory has not grown so much that it is probably slower.
  SharedMemory,  // It leaves as much for the launch's dynamic shared memory.
  Block,         // It can launch as large a block.
};

inline constexpr std::array kLimits{Limit::Stack, Limit::Frame, Limit::SharedMemory, Limit::Block};

// False if no baseline could be better, which spares most kernels the making of one.
bool needs_baseline(const Usage& usage);

bool breaks(Limit limit, const Usage& usage, const Usage& baseline);

// Whether a stack of this size, with what another assembly may add to it, needs the driver to make no room.
bool fits_default_stack(uint64_t bytes);

// The most registers that keep the baseline's largest block.
uint64_t register_cap(const Usage& baseline);

}  // namespace autordc::codegen
