// The compile pass: one CUDA source in, one object with a record out.
//
// Whole-program code is faster than relocatable code, but it cannot call into another file. Each file should get the
// first if it can, and the second if it must. That decision is the verdict.
//
//     // caller.cu                                     // provider.cu
//     __device__ int twice(int);                       __device__ int twice(int x) { return 2 * x; }
//     __global__ void run(int* p) { *p = twice(*p); }
//
// The verdict is left to the toolkit. The whole-program attempt is the command as it was typed. It succeeds for
// provider.cu, whose object is kept (whole_program_object.hpp). It fails for caller.cu, as ptxas cannot resolve
// `twice`. That file is an importer, and gets a relocatable attempt, which compiles it as `nvcc -dc` would. The user
// sees the messages of only one attempt.
//
// An importer would thus be compiled twice. To spare it that, a forecast is made from the preprocessed text
// (forecast.hpp). A likely importer starts with the relocatable attempt, and if that PTX proves that the whole-program
// attempt would fail, the latter goes no further. The forecast changes the order of the work, never the verdict.
//
// `nvcc -dc` also defines __CUDACC_RDC__, which headers test. The user did not ask for rdc, and the files of one
// program should agree on what a header means, so the relocatable attempt hides that macro. It is defined only if the
// file does not compile without it, or if the command did ask for rdc. A link may still find that the file needs it
// (link/device/rdc_macro.hpp), so an importer whose code depends on the macro carries a second object, compiled with
// it.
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

// Compiles whole-program if that is right, and relocatable if not. Returns the exit status. `command` has -c and one
// input; where it writes dependencies, it names their file and target. `has_rdc_meaning` says that the user asked for
// rdc and left the mode to autordc, so the code must mean what it would with -rdc=true.
int compile_cuda(const Context& context, const NvccCommand& command, const fs::path& output, bool has_rdc_meaning);

}  // namespace autordc
