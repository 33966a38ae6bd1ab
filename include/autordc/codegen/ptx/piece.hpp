// Makes a piece's PTX out of its files', as the plan says.
#pragma once

#include "autordc/codegen/ptx/direct_calls.hpp"
#include "autordc/plan/pieces.hpp"

namespace autordc::ptx {

struct ShapedPiece {
  Program program;
  CallReport calls;
};

// `parts` is the result of LTO, if there is one, and then the PTX of each file that took no part in it.
ShapedPiece shape_piece(std::vector<Program> parts, const plan::Contents& contents);

// The variables that `program` declares extern, other than those that another piece is known to own.
Strings undefined_variables(const Program& program, const plan::Contents& contents);

}  // namespace autordc::ptx
