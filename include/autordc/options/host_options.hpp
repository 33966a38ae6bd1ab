// The options that an nvcc command has for the host compiler.
#pragma once

#include "autordc/options/nvcc_command.hpp"

namespace autordc {

// Those of -Xcompiler and those that nvcc forwards, as single words.
Strings host_options(const NvccCommand& command);

// Whether any of the options for the host compiler holds one of `parts`.
bool has_host_option(const NvccCommand& command, std::initializer_list<std::string_view> parts);

// An object with device code cannot have the host compiler's -flto.
//
// nvcc hands the device code to the host compiler as assembly, with the same label in every file. LTO puts the files'
// assembly together, where that label clashes, and may part it from the code that uses it. And while the object is IR,
// neither nvlink nor autordc can read or change what it holds. The program's other files keep their LTO.
enum class HostLto {
  None,
  Drop,

  // clang's ThinLTO keeps each file's assembly to itself, and some of its options cannot do without LTO.
  KeepIfPossible,
};

HostLto host_lto_of(const NvccCommand& command);

NvccCommand without_host_lto(NvccCommand command);

}  // namespace autordc
