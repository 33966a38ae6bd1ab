// The link pass: autordc as the linker that a host compiler finds through -B or COMPILER_PATH.
//
// Most links have no device code, and go to the real linker as they came. For the others, the passes in passes.hpp make
// the modules, the glue and the changed copies of objects, and the real linker gets a line with those in it.
//
// That line must take the right members from each archive. If the linker refuses it, up to two plainer ways are tried,
// each only where it could help:
//
//     1. The linker chooses the members, and takes each copy where it would take the original.
//     2. The same modules, with every changed member forced in by -u.
//     3. All passes again, with members chosen as if the archives were one group.
//
// The user sees the linker's errors from the last attempt only, followed by advice.
#pragma once

#include "autordc/support/text.hpp"
#include "autordc/toolkit/context.hpp"

namespace autordc {

// `name` is one of linker_names(). Returns the exit status.
int act_as_linker(const Context& context, const std::string& name, const Strings& arguments);

}  // namespace autordc
