// Makes a module's machine code for one target, from one candidate for each group of kernels.
//
//     for each piece   its parts' PTX                              parts.hpp
//     then             the places of the __constant__ variables    constant_bank.hpp
//     for each part    machine code
//     at the end       nvlink, unless one part is a whole program
//
// The constants come between PTX and assembly because ptxas fixes their offsets, which depend on all the parts.
#pragma once

#include "autordc/codegen/parts.hpp"

namespace autordc::codegen {

// By piece and group.
using Ways = std::vector<std::vector<Way>>;

struct TargetCode {
  std::vector<Part> parts;
  ToolResult cubin{};  // Empty until the parts are assembled and linked.
  std::vector<cubin::Kernel> kernels{};
};

// The parts, with only their PTX. Throws PieceError.
TargetCode start_target_code(const ModuleJob& job, const Target& target, const Ways& ways);

// Whether the link would take shared memory from the part's kernels.
bool loses_shared_memory(const ModuleJob& job, const Part& part);

// Throws PieceError, or DeviceLinkError if it is nvlink that fails.
void assemble_and_link(const ModuleJob& job, const Target& target, TargetCode& code);

// What the kernels of one of its parts take, by name.
std::map<std::string, Usage> measure(const ModuleJob& job, const TargetCode& code, const Part& part);

}  // namespace autordc::codegen
