// Makes a piece's PTX out of its files', as the plan says.
//
// The PTX that comes in may define all that its files define, and another piece may be made from some of the same
// files. Put into one module like that, they would define things twice. So each shared kernel or variable is made the
// piece's own, weak or extern, as the plan has chosen, and all that the piece's own symbols do not lead to is dropped.
// In an optimised piece, the functions that are left are copies, and become private:
//
//     before                          after, for piece a, if f.cu's piece owns total
//     .visible .entry kernel          .visible .entry kernel
//     .visible .func f                .func f
//     .visible .func unused
//     .visible .global total          .extern .global total
#pragma once

#include "autordc/plan/pieces.hpp"
#include "autordc/ptx/program.hpp"

namespace autordc::ptx {

// `parts` is the result of LTO, if there is one, and then the PTX of each file that took no part in it.
Program shape_piece(std::vector<Program> parts, const plan::Contents& contents);

// Numbers its functions, alone or in the piece's row. Returns what the others of that row may call.
Strings number_as_planned(Program& program, const plan::Contents& contents);

// The variables that `program` declares extern, other than those that another piece is known to own.
Strings undefined_variables(const Program& program, const plan::Contents& contents);

}  // namespace autordc::ptx
