// Makes the PTX of one piece, for one choice of its files' architectures.
//
// A piece needs one owner's kernels with the functions that they reach, but the tools take whole files. So the files'
// IR is optimised together (lto.hpp), a file that cannot take part adds its own PTX, and the result is cut to shape.
// For the piece of a.cu, whose kernel calls f() of f.cu, which uses the variable `total` of f.cu:
//
//     from LTO   the kernel, f(), a definition of total, and perhaps more of f.cu
//     shaped     the kernel, a private f() unless it was inlined, and total as extern
//
// The shaped text also decides how the piece is assembled: as a whole program if it needs nothing else, as an
// extensible one if nvlink must join it to other pieces' variables or kernels, and as relocatable code if it calls
// their functions or is expected to run better that way.
#pragma once

#include "autordc/codegen/job.hpp"
#include "autordc/codegen/ptx/constants.hpp"
#include "autordc/support/blob.hpp"
#include "autordc/toolkit/context.hpp"

namespace autordc::codegen {

// Which image each file of a piece brings. Targets with the same sources share their PTX.
struct Sources {
  std::vector<std::pair<size_t, Architecture>> files;  // A unit that has no code for the target is left out.
  Architecture architecture;                           // The newest of theirs.

  auto operator<=>(const Sources&) const = default;
};

// Nothing if the piece was not built for the target.
std::optional<Sources> sources_for(const ModuleJob& job, const plan::Piece& piece, const Target& target);

struct PiecePtx {
  Blob text;
  PieceReport report;
  ptx::Constants constants;

  static auto fields(auto& self) { return std::tie(self.text, self.report, self.constants); }
};

// From the cache, if it has it. Throws Error.
PiecePtx piece_ptx(const ModuleJob& job, const plan::Piece& piece, const Sources& sources);

// Of someone else's fatbin that holds only IR: PTX with all that it defines and needs.
std::string ptx_of_ir(const Context& context, std::string_view fatbin);

}  // namespace autordc::codegen
