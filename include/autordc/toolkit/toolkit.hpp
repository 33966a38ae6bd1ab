// The tools and libraries that come with the real nvcc.
#pragma once

#include <tuple>

#include "autordc/support/scratch.hpp"

namespace autordc {

struct Toolkit {
  std::string version;     // Such as "13.0.88".
  std::string identity;    // Changes when any of its tools does.
  std::string bin_folder;  // Where nvcc itself is, whatever script started it.
  std::string nvlink, ptxas, fatbinary;
  std::optional<std::string> libnvvm;  // LTO needs it.
  Strings library_folders;
  bool lto_takes_options = false;  // Whether nvlink has -Xnvvm.
  Strings compile_files;           // What a compile runs or reads.
  Strings link_files;              // What only a link does, and the places where that may yet be installed.
  std::string compile_identity;    // Changes only with the first, so that a twin outlasts a new nvlink or libnvvm.

  static auto fields(auto& self) {
    return std::tie(self.version, self.identity, self.bin_folder, self.nvlink, self.ptxas, self.fatbinary, self.libnvvm,
                    self.library_folders, self.lto_takes_options, self.compile_files, self.link_files,
                    self.compile_identity);
  }

  // The libcudadevrt.a for this processor, as ELF numbers it. A cross link may have its own among `link_folders`.
  [[nodiscard]] std::optional<fs::path> device_runtime(uint16_t machine, const Strings& link_folders) const;

  // A folder for nvlink's -nvvmpath. nvlink looks only in lib64, where NVIDIA's Python wheels have nothing.
  [[nodiscard]] fs::path nvvm_folder(Scratch& scratch) const;
};

class Context;

// Asks the real nvcc, unless the cache has its answer. Context::toolkit() keeps the result.
Toolkit find_toolkit(const Context& context);

}  // namespace autordc
