// Finds a fault of the optimiser in kernels with __grid_constant__ parameters.
//
// The address of a kernel's parameter is an offset in a space of its own, until cvta.param makes it a generic one. The
// optimiser of CUDA 13.0 leaves that out before a call if it sees that the function only computes another address:
//
//     mov.b64 %rd1, kernel_param_0;   mov.u64 %rd2, %rd1;   st.param.b64 [param0], %rd2;   call at, (param0);
//
// The kernel then faults when it reads through the result.
#pragma once

#include "autordc/ptx/program.hpp"

namespace autordc::ptx {

// The kernels that pass such an offset on as if it were an address.
Strings kernels_that_leak_offsets(const Program& program);

}  // namespace autordc::ptx
