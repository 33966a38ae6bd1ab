#include "autordc/codegen/limits.hpp"

#include "autordc/binary/cubin.hpp"

namespace autordc::codegen {
namespace {

// A thread has this much unless the program sets cudaLimitStackSize.
constexpr uint64_t kDefaultStackBytes = 1024;

// A frame may grow by a quarter and by this much. docs/performance.md has the measurements.
constexpr uint64_t kFrameAllowance = 256;

uint64_t with_allowance(uint64_t bytes) { return bytes + (bytes / 4) + kFrameAllowance; }

// The optimiser may rename a function. It is then held to the baseline's largest level.
uint64_t level_bytes_in(const ptx::StackUse& baseline, const std::string& function) {
  uint64_t largest = 0;
  for (const ptx::Recursion& recursion : baseline.recursions) {
    if (recursion.function == function) return recursion.level_bytes;
    largest = std::max(largest, recursion.level_bytes);
  }
  return largest;
}

// The driver makes room for a stack whose size it knows. Any other is as large as the program has set it, perhaps just
// large enough for the baseline at the deepest recursion.
bool may_overflow(const ptx::StackUse& stack, const ptx::StackUse& baseline) {
  if (stack.is_bounded) return false;

  const auto has_grown = [&baseline](const ptx::Recursion& recursion) {
    return recursion.level_bytes > level_bytes_in(baseline, recursion.function);
  };
  return stack.bytes > std::max(baseline.bytes, kDefaultStackBytes) ||
         stack.unbounded_bytes > baseline.unbounded_bytes || std::ranges::any_of(stack.recursions, has_grown);
}

}  // namespace

uint64_t Usage::largest_block() const {
  const uint64_t by_registers = cubin::largest_block(registers);
  return launch_bound == 0 ? by_registers : std::min(launch_bound, by_registers);
}

bool needs_baseline(const Usage& usage) {
  const auto breaks_least = [&usage](Limit limit) { return breaks(limit, usage, Usage()); };
  return !usage.stack.is_bounded || std::ranges::any_of(kLimits, breaks_least);
}

bool breaks(Limit limit, const Usage& usage, const Usage& baseline) {
  if (limit == Limit::Stack) return may_overflow(usage.stack, baseline.stack);
  if (limit == Limit::Frame) return usage.stack.bytes > with_allowance(baseline.stack.bytes);

  // In a whole program, a kernel that uses pointers gets the variables of every function whose address is taken.
  if (limit == Limit::SharedMemory) return usage.uses_pointers && usage.shared_bytes > baseline.shared_bytes;

  // ptxas keeps a kernel with launch bounds within them, and the user has then said which blocks matter.
  return usage.launch_bound == 0 && usage.largest_block() < baseline.largest_block();
}

bool fits_default_stack(uint64_t bytes) { return with_allowance(bytes) <= kDefaultStackBytes; }

uint64_t register_cap(const Usage& baseline) { return cubin::most_registers(baseline.largest_block()); }

}  // namespace autordc::codegen
