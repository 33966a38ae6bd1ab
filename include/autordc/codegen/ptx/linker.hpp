// Joins PTX texts into one, as nvlink joins machine code.
#pragma once

#include "autordc/codegen/ptx/program.hpp"

namespace autordc::ptx {

// What the definitions named in `roots` lead to, and nothing else. A root that no part has is left out.
//
// A name means the part's own definition if that is private or strong. Otherwise it means the first strong one of any
// part, or else the first weak one, or else it stays extern. Where two definitions that are kept have one name, the
// one that is not a root, and private, gets another.
Program link(std::vector<Program> parts, const Strings& roots);

// The kernels of `parts`, and all that they define for others.
Strings visible_names(const std::vector<Program>& parts);

}  // namespace autordc::ptx
