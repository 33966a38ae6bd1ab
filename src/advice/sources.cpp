#include "autordc/advice/sources.hpp"

#include <set>

#include "autordc/support/error.hpp"

namespace autordc::advice {
namespace {

constexpr size_t kNowhere = std::string_view::npos;
constexpr uintmax_t kMostSourceBytes = uintmax_t{4} << 20U;
constexpr size_t kMostEntries = 5000;

// The link may run in another folder than the compile did.
std::optional<fs::path> source_path(const File& file) {
  if (file.source.empty()) return std::nullopt;
  std::vector<fs::path> folders{"", fs::path(file.container.empty() ? file.name : file.container).parent_path()};
  if (!file.records.empty() && file.records[0]->recipe) {
    const fs::path recorded = file.records[0]->recipe->folder;
    if (!is_same_file(recorded, ".")) folders.insert(folders.begin(), recorded);
  }
  for (const fs::path& folder : folders) {
    if (is_file(folder / file.source)) return folder / file.source;
  }
  return std::nullopt;
}

void blank_comments(std::string& text) {
  for (size_t at = text.find('/'); at != kNowhere && at + 1 < text.size(); at = text.find('/', at + 1)) {
    if (text[at + 1] != '/' && text[at + 1] != '*') continue;
    const size_t close = text[at + 1] == '/' ? text.find('\n', at) : text.find("*/", at + 2);
    const size_t end = close == kNowhere ? text.size() : close + (text[close] == '*' ? 2 : 0);
    for (size_t inside = at; inside < end; ++inside) text[inside] = text[inside] == '\n' ? '\n' : ' ';
  }
}

// Empty if it cannot be read.
std::string code_of(const fs::path& path) {
  std::error_code failed;
  if (fs::file_size(path, failed) > kMostSourceBytes || failed) return {};
  try {
    std::string text = read_file(path);
    blank_comments(text);
    return text;
  } catch (const Error&) {
    return {};
  }
}

// Parameters, perhaps qualifiers, then a body or a constructor's initialisers.
bool has_body(std::string_view after_name) {
  if (!after_name.starts_with('(')) return false;
  size_t at = 1;
  for (size_t depth = 1; depth > 0 && at < after_name.size(); ++at) {
    if (after_name[at] == '(') ++depth;
    if (after_name[at] == ')') --depth;
  }
  while (at < after_name.size() && (is_space(after_name[at]) || is_word_character(after_name[at]))) ++at;
  return at < after_name.size() && (after_name[at] == '{' || after_name[at] == ':');
}

// From the end of the previous declaration or directive.
std::string_view head_of(std::string_view before_name) {
  std::string_view head = before_name.substr(before_name.find_last_of(";{}") + 1);
  if (const size_t directive = head.rfind('#'); directive != kNowhere)
    head.remove_prefix(std::min(head.size(), head.find('\n', directive)));
  return trim(head);
}

bool is_definition(const Name& name, std::string_view head, std::string_view after_name) {
  if (head.empty() || contains(head, "?")) return false;
  if (after_name.starts_with('(')) return (name.is_function() || !name.is_mangled()) && has_body(after_name);
  const bool is_device_variable =
      contains(head, "__device__") || contains(head, "__constant__") || contains(head, "__managed__");
  return !name.is_function() && is_device_variable && !contains(head, "(") && count_word(head, "extern") == 0 &&
         starts_with_any(after_name, {"=", ";", "[", "{"});
}

std::optional<SourceDefinition> definition_in(const fs::path& path, const Name& name) {
  const std::string code = code_of(path);
  const std::string_view text = code;
  if (name.base.empty() || (!name.scope.empty() && count_word(text, name.scope.back()) == 0)) return std::nullopt;
  for (size_t at = text.find(name.base); at != kNowhere; at = text.find(name.base, at + 1)) {
    const std::string_view before = text.substr(0, at);
    if (before.empty() || is_word_character(before.back())) continue;
    const std::string_view head = head_of(before);
    if (name.scope.empty() && head.ends_with("::")) continue;
    if (is_definition(name, head, trim(text.substr(at + name.base.size()))))
      return SourceDefinition{path.lexically_normal(), static_cast<size_t>(std::ranges::count(before, '\n')) + 1,
                              std::string(head)};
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

// An object with no record does not name its source, but is called after it: "a.o", "a.cu.o" or "libx.a(a.o)".
std::string likely_stem(const File& file) {
  const std::string member = file.name.substr(file.name.find_last_of("/(") + 1);
  return member.substr(0, member.find('.'));
}

}  // namespace

std::vector<SourceDefinition> definitions_in_link(const Link& link, const Name& name) {
  std::vector<SourceDefinition> found;
  for (const File& file : link.files) {
    const std::optional<fs::path> path = source_path(file);
    if (const auto definition = path ? definition_in(*path, name) : std::nullopt) found.push_back(*definition);
  }
  return found;
}

std::vector<SourceDefinition> definitions_nearby(const Link& link, const File& user, const Name& name) {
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
  std::vector<SourceDefinition> found;
  size_t budget = kMostEntries;
  for (const fs::path& folder : folders) {
    for (const fs::path& path : cuda_files_in(folder, budget)) {
      if (stems.contains(path.stem()) || !seen.insert(real_path(path)).second) continue;
      if (const auto definition = definition_in(path, name)) found.push_back(*definition);
    }
  }
  return found;
}

std::optional<std::string> inclusion(const File& file, const File& other) {
  const std::optional<fs::path> path = source_path(file);
  if (!path) return std::nullopt;
  const std::string included =
      other.source.empty() ? likely_stem(other) + ".cu" : fs::path(other.source).filename().native();
  const std::string code = code_of(*path);
  std::string_view rest = code;
  for (size_t number = 1; !rest.empty(); ++number) {
    const std::string_view line = trim(take_line(rest));
    if (!line.starts_with('#') || !trim(line.substr(1)).starts_with("include")) continue;
    const std::string_view named = line.substr(0, line.find_last_of("\">"));
    if (named.substr(named.find_last_of("\"</") + 1) == included) return cat(file.source, ':', number);
  }
  return std::nullopt;
}

}  // namespace autordc::advice
