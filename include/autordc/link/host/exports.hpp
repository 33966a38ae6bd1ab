// Finds the kernels and variables that only another object's host code needs. They need a name, and no rdc.
//
//     a.cu   extern __device__ int total;   cudaMemcpyToSymbol(total, ...);
//     b.cu   __device__ int total;
//
// No device code crosses here. But b.o keeps the shadow of `total`, the host variable that stands for it, local, and so
// a.o would not link. The same holds for the stub of a kernel template. An export gives such a symbol a global alias in
// a copy of its object, whose device code stays as it is.
#pragma once

#include "autordc/link/context.hpp"

namespace autordc {

std::vector<Export> find_exports(const LinkContext& context);

}  // namespace autordc
