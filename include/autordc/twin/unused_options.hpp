// Takes out of a recipe the macros and the include folders that its file did not use.
//
// A build passes the same options to every file, and nvcc's object shows none that the file does not use. So a token
// that one file needs must not ship in the recipes of all the others.
//
// A second run of the preprocessor would tell, but most options are settled sooner by a look at the files that were
// read. A macro that they neither name nor could paste together goes, and so does a folder that has no header that they
// name. A folder that was read from stays, and so does a named macro whose value is in the source or the preprocessed
// text, or is too short to tell anything. The rest are in doubt, and go if the preprocessor gives the same texts
// without them.
#pragma once

#include "autordc/record/record.hpp"
#include "autordc/toolkit/context.hpp"
#include "autordc/toolkit/transcript.hpp"

namespace autordc {

// `compiles` are all that a link may repeat from the recipe. Their preprocessed texts must exist.
void drop_unused_options(const Context& context, const std::vector<Transcript>& compiles, Recipe& recipe);

}  // namespace autordc
