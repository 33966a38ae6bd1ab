// Looks in source text for what left no symbol. It only words advice: no decision about a build rests on it.
#include <set>

#include "autordc/advice/findings.hpp"

namespace autordc::advice {
namespace {

constexpr size_t kMostEntries = 5000;

// An object with no record does not name its source, but is called after it: "a.o", "a.cu.o" or "libx.a(a.o)".
std::string likely_stem(const File& file) {
  const std::string member = file.name.substr(file.name.find_last_of("/(") + 1);
  return member.substr(0, member.find('.'));
}

std::string likely_source(const File& file) { return file.source.value_or(likely_stem(file) + ".cu"); }

// The link may run in another folder than the compile did.
std::optional<fs::path> source_path(const File& file, const fs::path& last_resort = {}) {
  if (!file.source && !file.is_relocatable) return std::nullopt;
  const std::string source = likely_source(file);

  std::vector<fs::path> folders{"", fs::path(file.path()).parent_path(), last_resort};
  if (!file.records.empty() && file.records[0]->recipe) {
    const fs::path recorded = file.records[0]->recipe->folder;
    if (!is_same_file(recorded, ".")) folders.insert(folders.begin(), recorded);
  }

  for (const fs::path& folder : folders) {
    if (is_file(folder / source)) return folder / source;
  }
  return std::nullopt;
}

// In `folder` and the folders directly in it. Each entry looked at takes one from `budget`.
std::vector<fs::path> cuda_files_in(const fs::path& folder, size_t& budget) {
  std::vector<fs::path> paths;
  std::error_code failed;
  fs::recursive_directory_iterator entry(folder.empty() ? "." : folder, fs::directory_options::skip_permission_denied,
                                         failed);
  for (; !failed && entry != fs::end(entry) && budget > 0; entry.increment(failed), --budget) {
    if (entry.depth() > 0 || entry->path().filename().native().starts_with('.')) entry.disable_recursion_pending();
    if (entry->path().extension() == ".cu" && is_file(entry->path())) paths.push_back(entry->path());
  }

  std::ranges::sort(paths, {},
                    [](const fs::path& path) { return std::pair(std::distance(path.begin(), path.end()), path); });
  return paths;
}

// Sources in sibling folders belong together if the folder above them has the build.
std::optional<fs::path> project_above(const fs::path& folder) {
  fs::path parent = (folder / "..").lexically_normal();
  if (is_same_file(parent, ".")) return parent;
  for (const char* name : {"CMakeLists.txt", "Makefile", "meson.build"}) {
    if (is_file(parent / name)) return parent;
  }
  return std::nullopt;
}

}  // namespace

std::vector<SourceDefinition> definitions_in_link(const Link& link, const Name& name) {
  std::vector<SourceDefinition> found;
  for (const File& file : link.files) {
    const std::optional<fs::path> path = source_path(file);
    if (!path) continue;
    if (const std::optional<SourceDefinition> definition = definition_in(*path, name)) found.push_back(*definition);
  }
  return found;
}

std::vector<SourceDefinition> definitions_nearby(const Link& link, const File& user, const Name& name) {
  // The folders to search, with the user's first, and the files in them that are in the link already.
  std::vector<fs::path> folders{source_path(user).value_or("").parent_path()};
  std::set<fs::path> seen;
  std::set<std::string> stems;
  for (const File& file : link.files) {
    if (const std::optional<fs::path> path = source_path(file)) {
      seen.insert(real_path(*path));
      if (!has(folders, path->parent_path())) folders.push_back(path->parent_path());
    } else if (file.has_device_code()) {
      stems.insert(likely_stem(file));
    }
  }
  if (const std::optional<fs::path> project = project_above(folders[0])) folders.push_back(*project);

  const Name main_function("main");  // A file with a second one is another program.
  const bool has_main = std::ranges::any_of(link.files, [](const File& file) {
    return std::ranges::any_of(file.symbols, [](const HostSymbol& own) { return own.defined && own.name == "main"; });
  });

  std::vector<SourceDefinition> found;
  size_t budget = kMostEntries;
  for (const fs::path& folder : folders) {
    for (const fs::path& path : cuda_files_in(folder, budget)) {
      if (stems.contains(path.stem()) || !seen.insert(real_path(path)).second) continue;
      const std::optional<SourceDefinition> definition = definition_in(path, name);
      if (definition && !(has_main && definition_in(path, main_function))) found.push_back(*definition);
    }
  }
  return found;
}

std::optional<std::string> inclusion(const File& file, const File& other) {
  constexpr size_t kMostHeaders = 200;
  const fs::path others_folder = source_path(other).value_or("").parent_path();
  const std::optional<fs::path> path = source_path(file, others_folder);
  if (!path) return std::nullopt;

  const fs::path included = fs::path(likely_source(other)).filename();

  // Follow the includes breadth first.
  std::vector<fs::path> reached{*path};
  for (size_t next = 0; next < std::min(reached.size(), kMostHeaders); ++next) {
    const fs::path current = reached[next];
    for (const Include& include : includes_in(current)) {
      if (fs::path(include.path).filename() == included)
        return fmt::format("{}:{}", current.lexically_normal().native(), include.line);
      for (const fs::path& folder : {current.parent_path(), others_folder}) {
        const fs::path header = (folder / include.path).lexically_normal();
        if (is_file(header) && !has(reached, header)) reached.push_back(header);
      }
    }
  }
  return std::nullopt;
}

}  // namespace autordc::advice
