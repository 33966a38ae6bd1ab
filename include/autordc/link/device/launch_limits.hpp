// Keeps a join that is only a guess from breaking a launch.
//
// A kernel that calls through a pointer needs the registers and the shared memory of every function that the pointer
// could lead to. After a join those include the other file's, whether or not a pointer ever crosses. A kernel that nvcc
// gives 24 registers may then take 200, and no longer launch with 1,024 threads. So its registers are capped, and the
// heavy function spills in that kernel alone. Nothing can be done about its shared memory but to tell of it.
#pragma once

#include "autordc/link/context.hpp"

namespace autordc {

// Makes the module's code again, with caps, if it must. Notes the kernels that have grown.
void keep_launch_limits(const LinkContext& context, BuiltModule& built);

// What follows "its kernel NAME".
std::string describe_cap(const GrownKernel& kernel);
std::string describe_shared_memory(const GrownKernel& kernel);

void report_grown_kernels(const LinkContext& context);

}  // namespace autordc
