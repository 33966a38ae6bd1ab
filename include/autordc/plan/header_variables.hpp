// Variables that a header defines anew in each file.
//
// Without rdc, a framework cannot keep its state in one device variable. Its header defines one for each file, and
// sets a file's copy when that file launches a kernel, as Kokkos does with the address of its locks. That relies on a
// kernel reading only its own file's copy. A lent function would read its lender's, which nothing has set.
//
// So in a piece, such a variable of a lender follows the kernel: it means the copy of the file whose kernels the piece
// holds, as it would if the function were defined in a header.
#pragma once

#include "autordc/plan/unit.hpp"

namespace autordc::plan {

bool follows_kernel(const DeviceSymbol& variable, const Unit& lender);

// The borrower's own copy of such a variable, if its host code names that.
std::optional<uint32_t> find_own_copy(const Summary& borrower, const DeviceSymbol& variable);

}  // namespace autordc::plan
