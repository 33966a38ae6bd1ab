// Joins PTX texts into one, as nvlink joins machine code.
//
// ptxas makes its best code when it sees a whole program, and it takes one text at a time. But texts cannot simply be
// put one after another: each has its own header, its own numbers for source files, private names that another may have
// too, and declarations of what another defines.
//
//     part 0   .entry k (calls f, reads $str)   .extern .func f   $str
//     part 1   .visible .func f (reads $str)    .visible .func g  $str
//     linked   k, $str, f, $str$part1           for the root k. Nothing leads to g, so it is dropped
#pragma once

#include "autordc/ptx/program.hpp"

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
