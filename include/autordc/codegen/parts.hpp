// What the pieces bring to their module's link, for one target.
//
// A piece is normally one part, and has more where its groups of kernels have different
// candidates. A part is assembled as a whole program if it is all of its module, as an extensible one if nvlink must
// join it to other parts' variables or kernels, and as relocatable code if its candidate says so.
#pragma once

#include "autordc/codegen/device_tools.hpp"
#include "autordc/codegen/piece_ptx.hpp"

namespace autordc::codegen {

// One input of ptxas, and then of nvlink.
struct Object {
  PtxText ptx;
  std::vector<ptx::BankPlace> bank_places{};  // Of the constants that the module's bank holds for it.
  ToolResult cubin{};
};

struct Part {
  size_t piece;
  std::vector<size_t> groups{};     // None unless the piece is optimised.
  Candidate candidate = kBaseline;  // That of its first group. The others' may differ in their caps.
  Assembly assembly = Assembly::Relocatable;
  PiecePtx ptx{};                                 // Its texts have moved to the objects.
  std::vector<Object> objects{};                  // None if the file's own code goes to nvlink.
  std::map<std::string, size_t> register_caps{};  // Those that its candidate has set, by kernel.
  std::string scope{};                            // As in PtxRequest.
};

// The parts with their PTX, or none if the piece was not built for the target. `ways` has one for each of the
// piece's groups. This function and those that assemble throw Error.
std::vector<Part> make_parts(const ModuleJob& job, size_t piece, const Target& target, const std::vector<Way>& ways);

// Without the one that chooses the assembly.
Strings ptxas_options_of(const ModuleJob& job, const plan::Piece& piece);

// The cap that the part's functions need if they are assembled relocatable. ptxas holds a function to its kernel's cap
// only if it knows all the callers.
std::optional<size_t> cap_for_functions(const ModuleJob& job, const Part& part);

// `options` with this cap, unless they have a lower one.
Strings with_register_cap(Strings options, std::optional<size_t> cap);

void assemble_part(const ModuleJob& job, const Target& target, Part& part);

// What ptxas said of all its objects.
std::string messages_of(const Part& part);

// Assembles any PTX, through the cache. In messages the code goes by `subject`.
Blob assemble(const ModuleJob& job, const std::string& subject, std::string_view ptx, const Target& target,
              const Strings& options);

}  // namespace autordc::codegen
