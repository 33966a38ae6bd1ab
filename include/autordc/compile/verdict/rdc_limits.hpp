// Keeps a file that was meant for rdc from losing a launch or its stack by becoming whole-program.
//
// Whole-program assembly inlines the slow paths of divisions, and puts a kernel's frames into one. So even a file that
// shares nothing can take more than it did with -rdc=true. Such a file stays relocatable, and the link then holds its
// kernels to their baseline (codegen/candidates.hpp).
#pragma once

#include "autordc/compile/verdict/source_job.hpp"

namespace autordc {

// `record` has the whole-program summary, whose attempt has its product. The twin is asked for only if some kernel
// takes so many registers that it could lose a block size.
bool may_break_rdc_limits(const SourceJob& job, const Record& record,
                          const std::function<std::optional<Twin>()>& make_twin);

}  // namespace autordc
