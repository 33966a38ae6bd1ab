// What the pieces bring to their module's link, for one target.
//
// A piece is normally one part, and has more where its groups of kernels have different
// candidates. A part is assembled as a whole program if it is all of its module, as an extensible one if nvlink must
// join it to other parts' variables or kernels, and as relocatable code if its candidate says so.
#pragma once

#include "autordc/codegen/piece_ptx.hpp"

namespace autordc::codegen {

struct Part {
  size_t piece;
  std::vector<size_t> groups{};        // None unless the piece is optimised.
  Way way{kBaseline};                  // The candidate is that of its first group, and the caps are those of all.
  std::optional<std::string> scope{};  // As in PtxRequest.
  PiecePtx ptx{};
  Assembly assembly = Assembly::Relocatable;
};

// The parts with their PTX, or none if the piece was not built for the target. `ways` has one for each of the
// piece's groups. This function and those that assemble throw Error.
std::vector<Part> make_parts(const ModuleJob& job, size_t piece, const Target& target, const std::vector<Way>& ways);

// Without the one that chooses the assembly.
Strings ptxas_options_of(const ModuleJob& job, const plan::Piece& piece);

// With the cap that the part's functions need if they are assembled relocatable. ptxas holds a function to its kernel's
// cap only if it knows all the callers.
Strings relocatable_options_of(const ModuleJob& job, const Part& part);

std::set<std::string_view> address_taken_functions(const ptx::CallGraph& graph);

void assemble_part(const ModuleJob& job, const Target& target, Part& part);

// What ptxas said of all its objects.
std::string messages_of(const Part& part);

// Through the cache. In messages the code goes by `subject`.
ToolResult assemble(const ModuleJob& job, const std::string& subject, const Object& object, Assembly assembly,
                    const Target& target, const Strings& options);

}  // namespace autordc::codegen
