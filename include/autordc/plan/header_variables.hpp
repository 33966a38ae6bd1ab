// Variables that a header defines anew in each file.
//
// Without rdc, a framework cannot keep its state in one device variable. Its header defines one for each file, and
// sets a file's copy when that file launches a kernel, as Kokkos does with the address of its locks. That relies on a
// kernel reading only its own file's copy. A lent function would read its lender's, which nothing has set.
//
// So in a piece, such a variable of a lender follows the kernel: it means the copy of the file whose kernels the piece
// holds, as it would if the function were defined in a header.
#pragma once

#include "autordc/plan/definitions.hpp"

namespace autordc::plan {

bool follows_kernel(const DeviceSymbol& variable, const Unit& lender);

// The borrower's own copy of such a variable, if its host code names that.
std::optional<uint32_t> find_stand_in(const Summary& borrower, const DeviceSymbol& variable);

// Such variables that the owner's kernels lead to, and for which it has no copy. Its own are among them.
std::vector<Place> followers_without_stand_in(const Units& units, Definitions& definitions, size_t owner);

}  // namespace autordc::plan
