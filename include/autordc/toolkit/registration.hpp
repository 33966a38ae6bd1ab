// How nvcc's host code tells the CUDA runtime of a file's kernels and variables.
#pragma once

#include "autordc/toolkit/preprocessed.hpp"

namespace autordc {

// A relocatable object calls this, followed by its module ID, and the device link defines it.
constexpr std::string_view kRegisterLinkedPrefix = "__cudaRegisterLinkedBinary";

// Part of the name of the constructor that registers a file's device code.
constexpr std::string_view kRegistrationConstructor = "__sti____cudaRegisterAll";

constexpr std::string_view kRegistrationCallback = "__nv_cudaEntityRegisterCallback";

struct RegisteredVariable {
  std::string name;
  std::string identifier;  // As host code spells it, without scope.
  bool is_extern = false;  // The file only declares it, and whole-program mode gave it a private copy.
};

// From *.stub.c.
std::vector<RegisteredVariable> registered_variables(std::string_view stub);

// How often the user's host code, in *.cudafe1.cpp, has `identifier`.
size_t count_in_host_code(std::string_view text, std::string_view identifier, ToolkitHeaders& headers);

// What relocatable mode may call a whole-program symbol. Private names hold the module ID, and static ones get a
// prefix.
Strings relocatable_names(std::string_view name, const std::string& whole_program_id,
                          const std::string& relocatable_id);

// `name` without the prefix that relocatable mode gives to static symbols.
std::string_view without_static_prefix(std::string_view name);

bool is_private_name(std::string_view name);

// The host compiler and the device front end mangle a dependent name, such as Traits<T>::value, in different ways.
bool is_same_function(std::string_view device_name, std::string_view host_name);

// Whether this function of the runtime takes a device variable, as cudaMemcpyToSymbol does.
bool is_symbol_function(std::string_view name);

// Whether the driver supplies this function to any module. The list spares work, and need not be complete.
bool is_driver_function(std::string_view name);

// Whether a call of this function launches a kernel from the device.
bool is_device_launch(std::string_view name);

// Whether whole-program mode replaces this device runtime function with one that returns an error.
bool is_stubbed_runtime_function(std::string_view name);

}  // namespace autordc
