// Says how each piece was made, and why one has no LTO.
#pragma once

#include "autordc/link/context.hpp"

namespace autordc {

// What follows "it has no LTO, as". Nothing if it has LTO, or only lends.
std::optional<std::string> describe_no_lto(const LinkContext& context, const plan::NoLto& why);

// False for the functions that are there only to be called, and for libcudadevrt and other libraries without kernels.
bool is_worth_telling_of(const LinkContext& context, const plan::DeviceModule& module, const plan::Piece& piece);

std::string_view assembly_name(codegen::Assembly assembly);

// Logs each piece. It warns of an LTO that failed, and with AUTORDC_LTO=on of any that was not tried.
void report_pieces(const LinkContext& context);

}  // namespace autordc
