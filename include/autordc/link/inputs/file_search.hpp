// Finds the file that a name on a link line or in a linker script means.
#pragma once

#include <functional>

#include "autordc/options/linker_command.hpp"

namespace autordc {

class FileSearch {
 public:
  // Says whether the linker stops at this file, as it does unless the file is for another machine.
  using Opener = std::function<bool(const fs::path&)>;

  // Gives the linker's own folders. It starts a program, so it is called only for a library that is nowhere else.
  using LinkerFolders = std::function<Strings()>;

  explicit FileSearch(const LinkerCommand& command, LinkerFolders linker_folders = {});

  // From a script's SEARCH_DIR.
  void add_folder(std::string_view folder);

  // Offers each file that `input` may mean, in the linker's order, and returns the one that was opened.
  std::optional<fs::path> find(const LinkerInput& input, const Opener& opens, const fs::path& script = {});

 private:
  [[nodiscard]] std::string in_sysroot(std::string_view path) const;
  [[nodiscard]] Strings places_without_search(const std::string& name, const fs::path& script) const;
  [[nodiscard]] std::string remapped(const std::string& name, size_t word) const;
  std::optional<fs::path> search(const LinkerInput& input, const Opener& opens, const fs::path& script);

  std::string sysroot_;
  Strings folders_;
  std::vector<Remap> remaps_;
  bool remaps_like_lld_;
  LinkerFolders linker_folders_;
  std::optional<Strings> last_folders_;  // Those, and the usual ones.
};

}  // namespace autordc
