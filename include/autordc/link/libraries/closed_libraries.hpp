// Finds the calls that can only mean a function of a shared library which lends nothing.
//
// Such a library stores no facts, so they are read from the PTX that it loads. That takes time, and so is done only for
// a call that has no function to mean in the whole link. Without PTX, nothing can tell.
#pragma once

#include "autordc/link/context.hpp"

namespace autordc {

// Vendors' libraries are larger, and hand out no pointers.
constexpr size_t kMostSearchedBytes = size_t{16} << 20U;

std::vector<plan::Crossing> find_crossings_to_closed_libraries(const LinkContext& context);

}  // namespace autordc
