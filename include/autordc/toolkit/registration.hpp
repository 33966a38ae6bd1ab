// How nvcc's host code tells the CUDA runtime of a file's kernels and variables.
#pragma once

#include "autordc/toolkit/preprocessed.hpp"

namespace autordc {

// A relocatable object calls this, followed by its module ID, and the device link defines it.
constexpr std::string_view kRegisterLinkedPrefix = "__cudaRegisterLinkedBinary";

// The device link refers back to the object by this, followed by the same ID.
constexpr std::string_view kFatbinWrapperPrefix = "__fatbinwrap";

// The source's name as it stands in an ID such as _69678e69_9_caller_cu_619d7d06: "caller.cu".
std::string source_in_module_id(std::string_view id);

// Part of the name of the constructor that registers a file's device code.
constexpr std::string_view kRegistrationConstructor = "__sti____cudaRegisterAll";

constexpr std::string_view kRegistrationCallback = "__nv_cudaEntityRegisterCallback";

// A host variable that only libcudadevrt defines.
constexpr std::string_view kDeviceRuntimeVersion = "__CNPRT_VERSION_NUMBER__";

struct RegisteredVariable {
  std::string name;
  std::string identifier;  // As host code spells it, without scope.
  bool is_extern = false;  // The file only declares it, and whole-program mode gave it a private copy.
};

// Whether the front end has finished writing this text of *.stub.c.
bool is_whole_stub(std::string_view stub);

// From *.stub.c.
std::vector<RegisteredVariable> registered_variables(std::string_view stub);

// How often the host code in *.cudafe1.cpp has `identifier`, by file.
std::map<std::string, size_t> count_in_host_code(std::string_view text, std::string_view identifier);

}  // namespace autordc
