// LTO of IR that has not been optimised, as `nvcc -dlto` does it.
//
// An object holds optimised IR, in which each file has inlined its own functions already. LTO cannot undo that, and
// sometimes does better from the start. Only a run can tell, so only tuning asks for this, and the link then compiles
// the files again from their recipes.
#pragma once

#include "autordc/codegen/piece_ptx.hpp"

namespace autordc::codegen {

// A unit with only the name and the IR, which lasts as long as `member`. What a shared library lends, or another
// compiler has made, stays as it is. Throws Error.
plan::Unit with_plain_ir(const Context& context, const plan::Unit& member);

// LTO keeps one definition of each name, where with -rdc=true each file would have inlined its own. So this throws
// Error unless each file's code is the same beside the others as it is alone. `architecture` is that of the LTO.
void check_plain_ir(const ModuleJob& job, const Inputs& inputs, const Architecture& architecture);

// What shapes the piece's plain IR, beyond what shapes its optimised IR.
std::string digest_of_plain_ir(const ModuleJob& job, const plan::Piece& piece);

}  // namespace autordc::codegen
