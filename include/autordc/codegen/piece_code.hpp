// Makes all that one piece brings to its module.
#pragma once

#include "autordc/codegen/job.hpp"
#include "autordc/codegen/ptx/constants.hpp"
#include "autordc/support/blob.hpp"

namespace autordc::codegen {

struct TargetCode {
  Blob ptx{};  // Empty if the file's own code goes to nvlink.
  Assembly assembly = Assembly::Relocatable;
  ptx::Constants constants{};
  std::vector<ptx::BankPlace> bank_places{};  // Of the constants that the module's bank holds for it.
  Blob cubin{};
};

struct PieceCode {
  std::vector<std::optional<TargetCode>> targets;  // As the job has them. Nothing where it was not built for one.
  Strings ptxas_options;                           // Without the one that chooses the assembly.
  PieceReport report;
};

// The PTX for each target. This function and the two below throw Error.
PieceCode start_piece_code(const ModuleJob& job, const plan::Piece& piece);

// Adds the machine code.
void assemble_piece(const ModuleJob& job, const plan::Piece& piece, PieceCode& code);

// Assembles any PTX, through the cache. In messages the code goes by `subject`.
Blob assemble(const ModuleJob& job, const std::string& subject, std::string_view ptx, const Target& target,
              const Strings& options);

}  // namespace autordc::codegen
