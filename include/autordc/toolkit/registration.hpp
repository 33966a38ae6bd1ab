// The names by which nvcc's host code tells the CUDA runtime of a file's kernels and variables.
#pragma once

#include <string_view>

namespace autordc {

// A relocatable object calls this, followed by its module ID, and the device link defines it.
constexpr std::string_view kRegisterLinkedPrefix = "__cudaRegisterLinkedBinary";

// The device link refers back to the object by this, followed by the same ID.
constexpr std::string_view kFatbinWrapperPrefix = "__fatbinwrap";

// Part of the name of the constructor that registers a file's device code.
constexpr std::string_view kRegistrationConstructor = "__sti____cudaRegisterAll";

constexpr std::string_view kRegistrationCallback = "__nv_cudaEntityRegisterCallback";

// A host variable that only libcudadevrt defines.
constexpr std::string_view kDeviceRuntimeVersion = "__CNPRT_VERSION_NUMBER__";

// The label of the device code, in the assembly that nvcc gives the host compiler.
constexpr std::string_view kFatbinLabel = "fatbinData";

}  // namespace autordc
