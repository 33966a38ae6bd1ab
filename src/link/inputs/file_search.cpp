#include "autordc/link/inputs/file_search.hpp"

#include <fnmatch.h>

namespace autordc {
namespace {

// A file that is remapped to this is left out of the link.
constexpr std::string_view kNoFile = "/dev/null";

Strings file_names(const LinkerInput& input) {
  if (!input.is_library) return {input.name};
  if (input.name.starts_with(':')) return {input.name.substr(1)};
  if (input.static_only) return {"lib" + input.name + ".a"};
  return {"lib" + input.name + ".so", "lib" + input.name + ".a"};
}

std::optional<fs::path> find_in_folders(const Strings& folders, const Strings& names, const FileSearch::Opener& opens) {
  for (const std::string& folder : folders) {
    for (const std::string& name : names) {
      if (fs::path path = fmt::format("{}/{}", folder, name); is_file(path) && opens(path)) return path;
    }
  }
  return std::nullopt;
}

}  // namespace

FileSearch::FileSearch(const LinkerCommand& command, LinkerFolders linker_folders)
    : sysroot_(command.sysroot),
      remaps_(command.remaps),
      remaps_like_lld_(command.remaps_like_lld),
      linker_folders_(std::move(linker_folders)) {
  for (const std::string& folder : command.library_folders) add_folder(folder);

  // lld tries the plain names first, and GNU ld all in their order.
  const auto is_plain_name = [](const Remap& remap) { return remap.pattern.find_first_of("*?[") == std::string::npos; };
  if (remaps_like_lld_) std::ranges::stable_partition(remaps_, is_plain_name);
}

void FileSearch::add_folder(std::string_view folder) { folders_.push_back(in_sysroot(folder)); }

std::string FileSearch::in_sysroot(std::string_view path) const {
  for (const std::string_view mark : {"=", "$SYSROOT"}) {
    if (path.starts_with(mark)) return sysroot_ + std::string(path.substr(mark.size()));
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

// By the first remap that matches. For GNU ld it must stand before `word`.
std::string FileSearch::remapped(const std::string& name, size_t word) const {
  for (const Remap& remap : remaps_) {
    const bool applies = remaps_like_lld_ || remap.word < word;
    if (applies && fnmatch(remap.pattern.c_str(), name.c_str(), 0) == 0) return remap.target;
  }
  return name;
}

// GNU ld remaps each name that follows the option, before it searches: for -lgpu that is "gpu". lld remaps the path
// that it has found, wherever the option stands.
std::optional<fs::path> FileSearch::find(const LinkerInput& input, const Opener& opens, const fs::path& script) {
  if (remaps_like_lld_ && (input.is_library || !script.empty())) {
    const auto opens_target = [&](const fs::path& path) {
      const fs::path target = remapped(path, input.word);
      return !is_file(target) || opens(target);
    };
    const std::optional<fs::path> found = search(input, opens_target, script);
    if (!found) return std::nullopt;
    return remapped(*found, input.word);
  }

  LinkerInput target = input;
  target.name = remapped(input.name, input.word);
  if (target.name == kNoFile) return kNoFile;
  return search(target, opens, script);
}

std::optional<fs::path> FileSearch::search(const LinkerInput& input, const Opener& opens, const fs::path& script) {
  if (!input.is_library) {
    for (const std::string& path : places_without_search(input.name, script)) {
      if (is_file(path) && opens(path)) return path;
    }
    if (!input.is_script_option && script.empty()) return std::nullopt;
  }

  // Opening a script may add folders, so the search has its own list.
  if (auto found = find_in_folders(Strings(folders_), file_names(input), opens)) return found;

  if (!last_folders_) {
    Strings folders = linker_folders_ ? linker_folders_() : Strings();
    append(folders, {"=/usr/local/lib64", "=/lib64", "=/usr/lib64", "=/usr/local/lib", "=/lib", "=/usr/lib"});
    for (std::string& folder : folders) folder = in_sysroot(folder);
    last_folders_ = std::move(folders);
  }
  return find_in_folders(*last_folders_, file_names(input), opens);
}

}  // namespace autordc
