// Finishes the object of a file that nvcc builds by itself: its record, and its twin or the recipe for one.
//
// Whole-program mode inlines or discards a file's device functions. So the object of
//
//     __device__ int twice(int x) { return 2 * x; }
//
// holds nothing that another file's kernel could call. A link that needs `twice` takes it from the file's twin: the
// same device code, compiled again as relocatable. There are two times at which the twin can be made.
//
// - Now, and the object carries it. This is for a file that plainly has something to share, as this one has, since none
//   of its own kernels reaches `twice`. It is also for one that may be needed and whose compile cannot be repeated, and
//   for all under AUTORDC_PORTABLE.
// - At the link, if one asks for it, from a recipe in the record (twin/recipe.hpp). Most files are never asked, and so
//   never pay for a twin.
//
// In both cases the object keeps the code that nvcc made, so a link that autordc does not see works as it did before,
// unless it is known to be wrong (record/tripwires.hpp).
#pragma once

#include "autordc/compile/verdict/source_job.hpp"

namespace autordc {

// Takes the whole-program attempt to its end, and returns the exit status.
// Nothing if the attempt fails, or if its object would be wrong. Then nothing has been printed.
std::optional<int> deliver_whole_program_object(SourceJob& job);

// Whether ptxas, or the driver in its place, would miss a function. It needs only the PTX.
bool needs_other_files(const Context& context, Attempt& whole);

}  // namespace autordc
