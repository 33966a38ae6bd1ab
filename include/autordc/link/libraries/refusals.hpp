// What a link cannot have of a shared library, and what it is warned of.
#pragma once

#include "autordc/link/refusals.hpp"

namespace autordc {

std::vector<Refusal> find_library_refusals(const LinkContext& context);

// Logs what the link has borrowed, and warns of functions that a library's kernels may be handed and cannot call.
void report_borrowing(const LinkContext& context);

}  // namespace autordc
