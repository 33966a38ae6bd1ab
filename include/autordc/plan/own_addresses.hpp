// Which addresses a lender's own kernels may hold. They stay whole-program, so a borrower's copy has another.
#pragma once

#include <vector>

#include "autordc/record/module.hpp"

namespace autordc::plan {

// For each of the twin's symbols, whether it is a constant or a function whose address its kernels or variables may
// have.
std::vector<bool> addresses_in_own_code(const Module& twin);

}  // namespace autordc::plan
