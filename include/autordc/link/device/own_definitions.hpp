// Keeps a join that is only a guess from merging what nvcc keeps apart.
//
// In whole-program mode each file has its own template variables, its own statics in inline functions, and its own
// meaning of a class or an inline function whose name another file uses too. Their twins define all these as weak, and
// any device link would keep one. If no pointer ever crosses, nvcc's program is right, and that would break it. So such
// a definition gets another name in the file that the guess has promoted, and so does all that leads to it. Those that
// are the same code in each file are still merged, which keeps down the targets of a virtual call.
#pragma once

#include "autordc/link/context.hpp"

namespace autordc {

// True if it has changed a unit, after which the plan is out of date.
bool keep_definitions_apart(LinkContext& context);

}  // namespace autordc
