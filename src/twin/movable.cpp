#include "autordc/twin/movable.hpp"

#include "autordc/support/hash.hpp"
#include "autordc/toolkit/preprocessed.hpp"

namespace autordc {
namespace {

constexpr std::string_view kRoot = "/<root>";

bool is_within(const fs::path& path, const fs::path& folder) {
  return (path.native() + '/').starts_with((folder / "").native());
}

// Only whole names of folders, at the start of a path.
std::string with_root_replaced(std::string_view text, std::string_view root, std::string_view replacement) {
  std::string changed;
  for (size_t at = text.find(root); at != std::string_view::npos; at = text.find(root)) {
    changed += text.substr(0, at);
    text.remove_prefix(at + root.size());
    changed += text.empty() || has(std::string_view("/=:\""), text[0]) ? replacement : root;
  }
  return changed.append(text);
}

void replace_root(Recipe& recipe, std::string_view root, std::string_view replacement) {
  recipe.source = with_root_replaced(recipe.source, root, replacement);
  for (Strings* list : {&recipe.preprocessor_options, &recipe.nvcc_options, &recipe.environment}) {
    for (std::string& word : *list) word = with_root_replaced(word, root, replacement);
  }
}

std::string relative_if_within(const fs::path& path, const fs::path& root) {
  return path.is_absolute() && is_within(path, root) ? path.lexically_relative(fs::current_path()) : path;
}

std::string note_key(const Recipe& recipe) { return digest_of("folder", serialize(recipe)); }

// An ID starts with a hash of the source's whole path, and may end with a random number. Where the object does not
// hold it, it only has to keep private names apart. Mangled names fix its length.
void replace_module_id(Record& record) {
  Summary& summary = record.summary;
  const std::string old_id = summary.id;
  summary.id = '_' + digest_of(record.source, record.recipe ? record.recipe->code_digest : "");
  summary.id.resize(old_id.size(), '0');

  for (DeviceSymbol& symbol : summary.symbols) {
    symbol.name = replace_all(symbol.name, old_id, summary.id);
    for (std::string& name : symbol.leads_to) name = replace_all(name, old_id, summary.id);
  }

  for (Strings* classes : {&summary.pointers.made_classes, &summary.pointers.called_classes}) {
    for (std::string& name : *classes) name = replace_all(name, old_id, summary.id);
    sort_unique(*classes);
  }
}

}  // namespace

std::optional<fs::path> project_root(const Transcript& transcript, const std::string& source) {
  fs::path root = fs::current_path();
  while (!is_within(fs::absolute(source).lexically_normal(), root)) root = root.parent_path();
  if (!root.has_relative_path()) root = fs::current_path();

  const DevicePass pass = transcript.device_passes()[0];
  for (const std::string& word : pass.preprocessor_words) {
    if (!starts_with_any(word, {"-ffile-prefix-map=", "-fdebug-prefix-map=", "-fmacro-prefix-map="})) continue;

    const size_t start = word.find('=') + 1;
    const fs::path mapped = (fs::path(word.substr(start, word.find('=', start) - start)) / "").parent_path();
    if (mapped.has_relative_path() && is_within(root, mapped)) root = mapped;
  }
  if (!root.has_relative_path()) return std::nullopt;
  return root;
}

void take_root_out_of_markers(const Transcript& transcript, const fs::path& root) {
  ToolkitHeaders headers(transcript);
  for (const fs::path& path : device_texts(transcript)) {
    const std::string text = read_file(path);
    std::string changed;
    for (const std::string_view line : lines_of(text)) {
      const std::string_view file = read_marker(line).value_or(LineMarker{}).file;
      const bool is_projects = file.starts_with(root.native()) && !headers.is_in_toolkit_folder(file);
      changed += is_projects ? with_root_replaced(line, root.native(), kRoot) : line;
      changed += '\n';
    }
    write_file(path, changed);
  }
}

void make_movable(const Cache& cache, Record& record, const fs::path& root, std::string_view object) {
  const std::string source = std::exchange(record.source, relative_if_within(record.source, root));
  if (!contains(object, record.summary.id)) replace_module_id(record);
  if (!record.recipe) return;

  Recipe& recipe = *record.recipe;
  for (fs::path folder = std::exchange(recipe.folder, {}); folder != root; folder = folder.parent_path())
    ++recipe.depth;

  recipe.source = source;
  const std::string linked_folder = std::exchange(recipe.linked_folder, {});
  recipe.output = relative_if_within(recipe.output, root);
  replace_root(recipe, root.native(), kRoot);

  cache.store(note_key(recipe), join({fs::current_path(), linked_folder}, "\n"));
}

Strings compile_folders(const Cache& cache, const Recipe& recipe) {
  if (!recipe.folder.empty()) return {recipe.folder, recipe.linked_folder};
  return split(cache.find(note_key(recipe)).value_or(""), '\n');
}

PlacedRecipe place(const Record& record, const fs::path& folder) {
  Recipe recipe = *record.recipe;
  recipe.folder = folder;
  if (!record.recipe->folder.empty()) {
    recipe.source = record.source;
    return {recipe, {}};
  }

  fs::path root = folder;
  for (uint32_t level = 0; level < recipe.depth && root.has_relative_path(); ++level) root = root.parent_path();
  replace_root(recipe, kRoot, root.native());
  return {recipe, root};
}

}  // namespace autordc
