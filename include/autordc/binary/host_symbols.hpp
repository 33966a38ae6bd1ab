// The global symbols of anything that a linker takes as an object: ELF, GCC's LTO objects and LLVM bitcode.
#pragma once

#include <string_view>
#include <vector>

namespace autordc {

struct HostSymbol {
  std::string_view name;
  bool defined;
  bool weak;
};

bool is_llvm_bitcode(std::string_view bytes);

// Of gcc's -flto: it holds IR, and no machine code.
bool is_slim_lto_object(std::string_view bytes);

// Whether it holds gcc's or clang's IR, with machine code or without.
bool has_host_ir(std::string_view bytes);

// The names are views of `bytes`.
std::vector<HostSymbol> read_host_symbols(std::string_view bytes);

}  // namespace autordc
