#include "autordc/link/inputs/file_search.hpp"

namespace autordc {
namespace {

Strings file_names(const LinkerInput& input) {
  if (!input.is_library) return {input.name};
  if (input.name.starts_with(':')) return {input.name.substr(1)};
  if (input.static_only) return {cat("lib", input.name, ".a")};
  return {cat("lib", input.name, ".so"), cat("lib", input.name, ".a")};
}

std::optional<fs::path> find_in(const Strings& folders, const Strings& names, const FileSearch::Opener& opens) {
  for (const std::string& folder : folders) {
    for (const std::string& name : names) {
      if (fs::path path = cat(folder, '/', name); is_file(path) && opens(path)) return path;
    }
  }
  return std::nullopt;
}

}  // namespace

FileSearch::FileSearch(const LinkerCommand& command, LinkerFolders linker_folders)
    : sysroot_(command.sysroot), linker_folders_(std::move(linker_folders)) {
  for (const std::string& folder : command.library_folders) add_folder(folder);
}

void FileSearch::add_folder(std::string_view folder) { folders_.push_back(in_sysroot(folder)); }

std::string FileSearch::in_sysroot(std::string_view path) const {
  for (const std::string_view mark : {"=", "$SYSROOT"}) {
    if (path.starts_with(mark)) return cat(sysroot_, path.substr(mark.size()));
  }
  return std::string(path);
}

// A script inside the sysroot means the sysroot's files by its absolute paths.
Strings FileSearch::places_without_search(const std::string& name, const fs::path& script) const {
  if (const std::string rooted = in_sysroot(name); script.empty() || rooted != name) return {rooted};
  if (!name.starts_with('/')) return {script.parent_path() / name, name};
  const bool is_in_sysroot =
      !sysroot_.empty() && real_path(script).native().starts_with((real_path(sysroot_) / "").native());
  return {is_in_sysroot ? sysroot_ + name : name};
}

const Strings& FileSearch::last_folders() {
  if (last_folders_) return *last_folders_;

  Strings folders = linker_folders_ ? linker_folders_() : Strings();
  append(folders, {"=/usr/local/lib64", "=/lib64", "=/usr/lib64", "=/usr/local/lib", "=/lib", "=/usr/lib"});
  for (std::string& folder : folders) folder = in_sysroot(folder);
  return last_folders_.emplace(std::move(folders));
}

std::optional<fs::path> FileSearch::find(const LinkerInput& input, const Opener& opens, const fs::path& script) {
  for (const std::string& path : input.is_library ? Strings() : places_without_search(input.name, script)) {
    if (is_file(path) && opens(path)) return path;
  }

  if (!input.is_library && !input.is_script_option && script.empty()) return std::nullopt;

  // Opening a script may add folders, so the search has its own list.
  if (auto found = find_in(Strings(folders_), file_names(input), opens)) return found;
  return find_in(last_folders(), file_names(input), opens);
}

}  // namespace autordc
