// Finds the addresses that a lender's own kernels may hold.
//
// Those kernels stay whole-program, so a borrower's copy of a constant or a function has another address than theirs.
// That shows only if both sides can get at the address, and then the planner promotes the lender.
#pragma once

#include <vector>

#include "autordc/record/summary.hpp"

namespace autordc::plan {

// For each of the twin's symbols, whether it is a constant or a function whose address its kernels or variables may
// have.
std::vector<bool> addresses_in_own_code(const Summary& twin);

}  // namespace autordc::plan
