// Function pointers and virtual objects that cannot cross a shared library's boundary.
#pragma once

#include "autordc/link/refusals.hpp"

namespace autordc {

std::vector<Refusal> find_pointer_refusals(const LinkContext& context);

// If some code must have numbers for pointers and cannot: why, and the fix.
std::optional<Refusal> find_raw_pointers(const LinkContext& context);

// Of those that a library's kernels may be handed and cannot call.
void warn_of_unknown_functions(const LinkContext& context);

}  // namespace autordc
