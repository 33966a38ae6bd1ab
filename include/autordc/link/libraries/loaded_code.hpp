// Finds the pointers that cross to or from a shared library, by the PTX that it loads.
//
// A library that lends nothing stores no facts, and its link may be one that plain nvcc builds correctly. So only two
// signs count: a call that has no function to mean on its own side, and a class that both sides use on the device and
// that the library's interface has. Without PTX, nothing can tell.
#pragma once

#include "autordc/link/context.hpp"

namespace autordc {

// Vendors' libraries are larger, and hand out no pointers.
constexpr size_t kMostSearchedBytes = size_t{16} << 20U;

std::vector<plan::Crossing> find_crossings_in_loaded_code(const LinkContext& context);

}  // namespace autordc
