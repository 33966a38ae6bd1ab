// Chooses how an island's optimised PTX is assembled.
#pragma once

#include "autordc/binary/ptx.hpp"

namespace autordc::plan {

// Whole-program assembly reaches a pointer's target through a table, which is slow. Relocatable assembly makes those
// calls fast, and direct calls slow. True if the calls through pointers weigh more, each by the loops around it.
bool prefers_relocatable_assembly(const std::vector<ptx::Symbol>& symbols);

}  // namespace autordc::plan
