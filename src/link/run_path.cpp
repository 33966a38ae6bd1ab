#include "autordc/link/run_path.hpp"

#include "autordc/support/hook_folder.hpp"

namespace autordc {
namespace {

// A stand-in is known by its contents, since a build may hide from the hook the variables that tell where it is.
std::optional<fs::path> real_toolkit_of(const fs::path& folder) {
  if (!folder.filename().native().starts_with("cuda-") || !is_autordc(folder / "bin/nvcc")) return std::nullopt;

  std::error_code ignored;
  const fs::path headers = fs::read_symlink(folder / "include", ignored);
  return headers.is_absolute() ? std::optional(headers.parent_path()) : std::nullopt;
}

std::string in_real_toolkit(const std::string& folder) {
  fs::path start;
  for (const fs::path& part : fs::path(folder)) {
    start /= part;
    if (const std::optional<fs::path> real = real_toolkit_of(start))
      return replace_all(folder, start.native(), real->native());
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
