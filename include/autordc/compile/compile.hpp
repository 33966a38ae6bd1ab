// The compile pass: one CUDA source in, one object with a record out.
#pragma once

#include "autordc/options/nvcc_command.hpp"
#include "autordc/toolkit/context.hpp"

namespace autordc {

// What the command line says of relocatable device code.
enum class RdcRequest {
  None,
  Decide,  // It asks for rdc, and AUTORDC_EXPLICIT_RDC=optimize leaves that to autordc.
  ByHand,  // It asks for rdc, or forbids it.
};

RdcRequest rdc_request(const Settings& settings, const NvccCommand& command);

// `command` without the options that ask for rdc or LTO.
NvccCommand without_rdc_options(NvccCommand command);

// Compiles whole-program if that is right, and relocatable if not. Returns the exit status.
// `command` has -c and one input; where it writes dependencies, it names their file and target.
int compile_cuda(const Context& context, const NvccCommand& command, const fs::path& output, bool has_rdc_meaning);

}  // namespace autordc
