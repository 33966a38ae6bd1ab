// The host compiler's -flto, which an object with device code cannot have.
//
// nvcc hands the device code to the host compiler as assembly, with the same label in every file. LTO puts the files'
// assembly together, where that label clashes, and may part it from the code that uses it. And while the object is IR,
// neither nvlink nor autordc can read or change what it holds. The program's other files keep their LTO.
#pragma once

#include "autordc/options/nvcc_command.hpp"

namespace autordc {

enum class HostLto {
  None,
  Thin,  // clang's, which keeps each file's assembly to itself.
  Full,
};

HostLto host_lto_of(const NvccCommand& command);

NvccCommand without_host_lto(NvccCommand command);

}  // namespace autordc
