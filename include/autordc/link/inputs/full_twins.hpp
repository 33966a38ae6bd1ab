// Gets the full twins of the files in a plan whose objects hold only machine code. See twin/full_twin.hpp.
#pragma once

#include "autordc/link/context.hpp"

namespace autordc {

// For the files that the plan joins. Where there is none to be had, it prints a note, and the machine code serves.
// True if any unit has changed, so that the plan is out of date.
bool take_full_twins(LinkContext& context);

// The same for one unit, whose record has a `full_twin`.
void take_full_twin(LinkContext& context, size_t index);

// Prints such a note for each object with __CUDACC_RDC__ that the link has taken, if it has only machine code.
void report_machine_code_objects(const LinkContext& context);

}  // namespace autordc
