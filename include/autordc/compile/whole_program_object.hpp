// Finishes the object of a file that nvcc builds by itself: its record, and its twin or the recipe for one.
#pragma once

#include "autordc/compile/source_job.hpp"

namespace autordc {

// Takes the whole-program attempt to its end, and returns the exit status.
// Nothing if the attempt fails, or if its object would be wrong. Then nothing has been printed.
std::optional<int> deliver_whole_program_object(SourceJob& job);

// Whether ptxas, or the driver in its place, would miss a function. It needs only the PTX.
bool needs_other_files(const Context& context, Attempt& whole);

}  // namespace autordc
