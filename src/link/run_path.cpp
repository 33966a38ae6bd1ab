// Keeps the wrapper toolkit that `autordc run` makes out of what is built.
//
// A Makefile that links with -Wl,-rpath,$(CUDA_HOME)/lib64 would have its program look for libcudart in the builder's
// state folder, which other users and machines lack.
#include "autordc/link/final_link.hpp"
#include "autordc/support/hook_folder.hpp"

namespace autordc {
namespace {

// A wrapper is known by its contents, since a build may hide from the hook the variables that tell where it is.
std::string in_real_toolkit(const std::string& folder) {
  fs::path start;
  for (const fs::path& part : fs::path(folder)) {
    start /= part;
    if (!part.native().starts_with("cuda-") || !is_autordc(start / "bin/nvcc")) continue;

    std::error_code ignored;
    const fs::path headers = fs::read_symlink(start / "include", ignored);
    if (headers.is_absolute()) return replace_all(folder, start.native(), headers.parent_path().native());
  }
  return folder;
}

}  // namespace

std::string with_real_toolkit(const std::string& folders) {
  std::string changed = folders;
  for (const std::string& folder : split(folders, ':')) changed = replace_all(changed, folder, in_real_toolkit(folder));
  return changed;
}

}  // namespace autordc
