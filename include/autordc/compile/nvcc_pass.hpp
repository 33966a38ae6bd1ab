// Stands in for nvcc: compiles each source, and sends the link through the hook.
//
// A build calls nvcc for many things, and autordc has work to do in only two of them: compiling a CUDA source to an
// object, and linking. So it first sorts the command:
//
//     nvcc -c a.cu b.cpp       a.cu gets a verdict and a record (verdict.hpp), and nvcc compiles b.cpp as typed
//     nvcc a.cu b.o -o app     a.cu is compiled to a scratch object, and the link goes through the hook
//     nvcc -dlink a.o b.o      the user's own device link (device_link_step.hpp)
//     nvcc -cubin a.cu         nvcc runs as typed, and advice may follow its errors
//     nvcc -E a.cu             untouched: it makes no object that a link could join
//     nvcc -dc a.cu            untouched: the user has chosen the mode, unless AUTORDC_EXPLICIT_RDC=optimize
//     nvcc -c missing.cu       untouched: nvcc refuses it in its own words
//
// "Untouched" means that this process becomes the real nvcc, with the words that were typed. The output, the exit
// status and the handling of signals are then nvcc's own, and need no imitation.
#pragma once

#include "autordc/support/text.hpp"
#include "autordc/toolkit/context.hpp"

namespace autordc {

// Set for an nvcc that autordc has turned into, so that `autordc run` can tell it from one that the build has started.
constexpr const char* kForwardedVariable = "__AUTORDC_FORWARDED";

// Returns the exit status, unless it has become nvcc.
int act_as_nvcc(const Context& context, const Strings& arguments);

}  // namespace autordc
