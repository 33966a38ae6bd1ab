// Says how each piece was made, and why one has no LTO.
#pragma once

#include "autordc/link/context.hpp"

namespace autordc {

// What follows "it has no LTO, as". Nothing if it has LTO, or only lends.
std::optional<std::string> describe_no_lto(const LinkContext& context, const plan::NoLto& why);

// The same of a piece that has been made, if any of its kernels has none.
std::optional<std::string> describe_no_lto(const LinkContext& context, const plan::Piece& piece,
                                           const codegen::PieceReport& report);

// As the source has it, without what tells it from another file's kernel of that name.
std::string kernel_name(std::string_view name_in_module);

// Why the candidate was passed over, as a sentence that can follow "as".
std::string describe(const codegen::Refusal& refusal);

// False for the functions that are there only to be called, and for libcudadevrt and other libraries without kernels.
bool is_worth_telling_of(const LinkContext& context, const plan::DeviceModule& module, const plan::Piece& piece);

std::string_view assembly_name(codegen::Assembly assembly);

// Prints what the tools said of each module, and logs each piece. It warns of an LTO or a baseline that failed, and
// with AUTORDC_LTO=on of any LTO that was not used.
void report_pieces(const LinkContext& context);

}  // namespace autordc
