// Makes the PTX of a piece, or of some of its groups of kernels, for one choice of its files' architectures.
//
// A piece needs one owner's kernels with the functions that they reach, but the tools take whole files. So the files'
// IR is optimised together (lto.hpp), a file that takes no part adds its own PTX, and the result is cut to shape.
// For the piece of a.cu, whose kernel calls f() of f.cu, which uses the variable `total` of f.cu:
//
//     from LTO   the kernel, f(), a definition of total, and perhaps more of f.cu
//     shaped     the kernel, a private f() unless it was inlined, and total as extern
#pragma once

#include "autordc/codegen/device_tools.hpp"
#include "autordc/ptx/constants.hpp"

namespace autordc::codegen {

// Which image each file of a piece brings. Targets with the same inputs share their PTX.
struct Inputs {
  std::vector<std::pair<size_t, Architecture>> files;  // A unit that has no code for the target is left out.
  Architecture architecture;                           // The newest of theirs that the target allows.
};

// Nothing if the piece was not built for the target.
std::optional<Inputs> inputs_for(const ModuleJob& job, const plan::Piece& piece, const Target& target);

// A digest of the piece and its files, as these inputs have them.
std::string digest_of_inputs(const ModuleJob& job, const plan::Piece& piece, const Inputs& inputs, bool has_plain_ir);

struct PtxRequest {
  plan::Contents contents;  // The piece's, in which all that belongs to its other groups is extern.
  Way way;

  // Of the functions that a baseline's texts share. It is needed only if other code could have their names.
  std::optional<std::string> scope{};
};

// One input of ptxas, and then of nvlink.
struct Object {
  Blob text;
  ptx::Constants constants{};
  std::vector<ptx::BankPlace> bank_places{};  // Of the constants that the module's bank holds for it.
  ToolResult cubin{};

  // What is cached with the PTX.
  static auto fields(auto& self) { return std::tie(self.text, self.constants); }
};

struct PiecePtx {
  std::vector<Object> objects{};  // One, or for the baseline one for each file. None if a file's own code is linked.
  std::string messages{};
  ptx::CallReport calls{};
  ptx::CallGraph graph{};  // Its names are not in the scope.
  bool has_hot_indirect_call = false;
  bool has_undefined_variables = false;
  Strings kernels_that_leak_offsets{};

  static auto fields(auto& self) {
    return std::tie(self.objects, self.messages, self.calls, self.graph, self.has_hot_indirect_call,
                    self.has_undefined_variables, self.kernels_that_leak_offsets);
  }
};

// From the cache, if it has it. Throws Error.
PiecePtx piece_ptx(const ModuleJob& job, const plan::Piece& piece, const Inputs& inputs, const PtxRequest& request);

// Of someone else's fatbin that holds only IR: PTX with all that it defines and needs.
std::string ptx_of_ir(const Context& context, std::string_view fatbin);

}  // namespace autordc::codegen
