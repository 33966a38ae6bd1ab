// Keeps a join by pointer from costing a kernel what nvcc gave it.
//
// A kernel that calls through a pointer needs the registers, the stack and the shared memory of every function that the
// pointer could lead to. After a join those include the other file's, whether or not a pointer ever crosses. A kernel
// that nvcc gives 24 registers may then take 200, and no longer launch with 1,024 threads. So its registers are capped,
// and the heavy function spills in that kernel alone. For any other loss, a file that only a guess has joined is left
// apart.
#pragma once

#include "autordc/link/context.hpp"

namespace autordc {

// By the kernel's name in the module.
std::map<std::string, size_t> register_caps_of(const LinkContext& context, const plan::DeviceModule& module);

// One for each target that is assembled.
std::vector<OriginalKernel> original_kernels(const LinkContext& context, const codegen::ModuleJob& job);

// What the module's kernels have lost, and the caps that they have. A kernel has a change for each target that shows
// it.
std::vector<KernelChange> find_kernel_changes(const BuiltModule& built);

// Adds the overrides that may undo a loss. False if there are none.
bool override_for_losses(LinkContext& context, const BuiltModule& built);

// Such as "its kernel k is capped at 64 registers".
std::string describe(const KernelChange& change);

void report_kernel_changes(const LinkContext& context);

}  // namespace autordc
