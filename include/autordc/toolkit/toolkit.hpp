// Finds the real nvcc and the tools that come with it.
#pragma once

#include "autordc/support/files.hpp"

namespace autordc {

// AUTORDC_NVCC, else the next nvcc on PATH, then CUDA_HOME and the usual places. Never autordc itself.
const fs::path& real_nvcc();

struct Toolkit {
  std::string version;   // Such as "13.0.88".
  std::string identity;  // Changes when the toolkit does.
  std::string nvlink, ptxas, fatbinary;
  std::string libnvvm;         // Empty if it is missing, which rules out LTO.
  std::string device_runtime;  // libcudadevrt.a, or empty.
  Strings library_folders;
  bool lto_takes_options = false;  // Whether nvlink has -Xnvvm.

  static auto fields(auto& self) {
    return std::tie(self.version, self.identity, self.nvlink, self.ptxas, self.fatbinary, self.libnvvm,
                    self.device_runtime, self.library_folders, self.lto_takes_options);
  }

  // A folder for nvlink's -nvvmpath. nvlink looks only in lib64, where NVIDIA's Python wheels have nothing.
  [[nodiscard]] fs::path nvvm_folder() const;
};

// The toolkit of real_nvcc().
const Toolkit& toolkit();

}  // namespace autordc
