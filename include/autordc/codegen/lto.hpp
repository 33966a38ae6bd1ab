// Optimises some files' IR together, and makes sure that the rest of the module still fits the result.
//
// LTO takes its input for the whole program. It folds the initial value of a variable that it sees no store to, and
// drops the stores to one that it sees no load of, though another piece may have both. It leaves alone a variable that
// host code can name, once it is told that the variable is used. A static inside a function has no such name. A piece
// that shares one gets a partial link, which keeps all the functions of its files, and so sees every use of their
// statics.
#pragma once

#include "autordc/codegen/piece_ptx.hpp"

namespace autordc::codegen {

// The PTX of all the groups that are not too large, and perhaps more. From the cache, if it has it. Throws Error.
ToolResult optimise(const ModuleJob& job, const plan::Piece& piece, const Inputs& inputs, bool has_plain_ir);

// The file's PTX, optimised to the end if it is a draft. If LTO does not work, which the link reports, the draft stays.
// Someone else's file may have no PTX, so its IR is taken.
ptx::Program finished_ptx(const Context& context, const plan::Unit& member, const Architecture& architecture);

// The plan follows each file's PTX, but LTO takes one file's copy of an inline function for all. Throws Error if that
// has brought a variable into the finished piece, which would be a second copy.
void check_for_unplanned_state(const ModuleJob& job, const plan::Piece& piece, const ptx::Program& program);

}  // namespace autordc::codegen
