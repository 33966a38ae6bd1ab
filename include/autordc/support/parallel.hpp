// Work on several cores, within make's jobserver where there is one.
#pragma once

#include <cstddef>
#include <functional>

namespace autordc {

// Calls `job` with 0 to count - 1. If some throw, the first one's exception is thrown when all have ended.
// A call from inside a job shares the same budget of cores.
void for_each_in_parallel(size_t count, const std::function<void(size_t)>& job);

}  // namespace autordc
