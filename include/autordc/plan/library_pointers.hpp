// Finds the pointers that may pass between a link's code and the kernels of a shared library.
//
// Those kernels are in another module, where a function's address means nothing. If the library has numbered its
// functions (ptx/numbered_functions.hpp), the code on this side must do the same. If not, nothing can be
// joined, so the rules of pointer_joins.hpp decide between a refusal and nvcc's meaning:
//
//     proof                                      refused
//     a guess, in a link that borrows from it    refused, as nvcc has no such program to fall back on
//     any other guess                            left as nvcc builds it
#pragma once

#include "autordc/record/summary.hpp"

namespace autordc::plan {

// A kernel's address does not count: each module launches its own copy.
bool has_function_pointers(const PointerFacts& facts);

}  // namespace autordc::plan
