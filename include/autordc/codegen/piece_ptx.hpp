// Makes the PTX of a piece, or of some of its groups of kernels, for one choice of its files' architectures.
//
// A piece needs one owner's kernels with the functions that they reach, but the tools take whole files. So the files'
// IR is optimised together (lto.hpp), a file that takes no part adds its own PTX, and the result is cut to shape.
// For the piece of a.cu, whose kernel calls f() of f.cu, which uses the variable `total` of f.cu:
//
//     from LTO   the kernel, f(), a definition of total, and perhaps more of f.cu
//     shaped     the kernel, a private f() unless it was inlined, and total as extern
#pragma once

#include "autordc/codegen/job.hpp"
#include "autordc/ptx/constants.hpp"
#include "autordc/support/blob.hpp"

namespace autordc::codegen {

// Which image each file of a piece brings. Targets with the same sources share their PTX.
struct Sources {
  std::vector<std::pair<size_t, Architecture>> files;  // A unit that has no code for the target is left out.
  Architecture architecture;                           // The newest of theirs that the target allows.
};

// Nothing if the piece was not built for the target.
std::optional<Sources> sources_for(const ModuleJob& job, const plan::Piece& piece, const Target& target);

// A digest of the piece's files, as these sources have them.
std::string digest_of_sources(const ModuleJob& job, const plan::Piece& piece, const Sources& sources);

struct PtxRequest {
  plan::Contents contents;  // The piece's, in which all that belongs to its other groups is extern.
  Candidate candidate;
  std::map<std::string, size_t> register_caps{};

  // Of the functions that a baseline's texts share. Empty if nothing else in the module could have their names.
  std::string scope{};
};

struct PtxText {
  Blob text;
  ptx::Constants constants{};

  static auto fields(auto& self) { return std::tie(self.text, self.constants); }
};

struct PiecePtx {
  std::vector<PtxText> texts{};  // One, or for the baseline one for each file.
  std::string messages{};
  ptx::CallReport calls{};
  ptx::CallGraph graph{};  // Its names are not in the scope.
  bool has_hot_indirect_call = false;
  bool takes_function_addresses = false;
  bool has_undefined_variables = false;
  Strings kernels_that_leak_offsets{};

  static auto fields(auto& self) {
    return std::tie(self.texts, self.messages, self.calls, self.graph, self.has_hot_indirect_call,
                    self.takes_function_addresses, self.has_undefined_variables, self.kernels_that_leak_offsets);
  }
};

// From the cache, if it has it. Throws Error.
PiecePtx piece_ptx(const ModuleJob& job, const plan::Piece& piece, const Sources& sources, const PtxRequest& request);

// Of someone else's fatbin that holds only IR: PTX with all that it defines and needs.
std::string ptx_of_ir(const Context& context, std::string_view fatbin);

}  // namespace autordc::codegen
