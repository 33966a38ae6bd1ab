// What a link cannot have of a shared library, and what it is warned of.
#pragma once

#include "autordc/link/refusals.hpp"

namespace autordc {

std::vector<Refusal> find_library_refusals(const LinkContext& context);

// Why the unit's pointers cannot be numbers, and the fix.
std::string describe_raw_pointers(const LinkContext& context, size_t unit);

// Logs what the link has borrowed, and warns of functions that a library's kernels may be handed and cannot call.
void report_borrowing(const LinkContext& context);

}  // namespace autordc
