#include "autordc/link/host/link_line.hpp"

#include "autordc/support/error.hpp"
#include "autordc/support/lifetime.hpp"
#include "autordc/support/log.hpp"

namespace autordc {

std::vector<ar::Member> joined_members(const LinkInputs& inputs, const InputFile& archive,
                                       const JoinedObjects& joined) {
  std::vector<ar::Member> members;
  for (size_t object = archive.first_object; object < archive.first_object + archive.object_count; ++object) {
    if (joined.dropped.contains(object)) continue;
    const auto copy = joined.copies.find(object);
    members.push_back({inputs.objects()[object].member_name,
                       copy != joined.copies.end() ? copy->second : inputs.objects()[object].bytes});
  }
  return members;
}

LinkLine::LinkLine(const LinkContext& context, const JoinedObjects& joined) : context_(context) {
  const LinkInputs& inputs = context.inputs;
  for (const Glue& glue : joined.glue) {
    const InputFile& file = inputs.file_of(glue.first_object);
    const std::string path = new_scratch_folder() / "island.o";
    write_file(path, glue.bytes);
    originals_[path] = file.path;
    before_[file.argument.word].push_back(path);
  }
  std::set<size_t> changed_files;
  for (const auto& [object, bytes] : joined.copies) changed_files.insert(inputs.objects()[object].file);
  for (const size_t object : joined.dropped) changed_files.insert(inputs.objects()[object].file);
  for (const size_t index : changed_files) {
    const InputFile& file = inputs.files()[index];
    if (file.kind == InputKind::Archive) {
      change_archive(file, joined);
    } else {
      if (const auto marker = joined.markers.find(file.first_object); marker != joined.markers.end())
        append(before_[file.argument.word], {"-u", marker->second});
      replace(file, joined.dropped.contains(file.first_object)
                        ? ""
                        : write_copy(file.path, joined.copies.at(file.first_object)));
    }
  }
  add_openmp_runtime();
}

// It keeps its name, for options such as --exclude-libs.
std::string LinkLine::write_copy(const std::string& original, std::string_view bytes) {
  std::string path = new_scratch_folder() / fs::path(original).filename();
  write_file(path, bytes);
  originals_[path] = original;
  return path;
}

// Copies stand before their archive, whose own members then are not needed. libcudadevrt follows the last glue.
void LinkLine::change_archive(const InputFile& file, const JoinedObjects& joined) {
  const LinkInputs& inputs = context_.inputs;
  if (file.argument.whole_archive)
    return replace(file, write_copy(file.path, ar::write(joined_members(inputs, file, joined))));
  Strings words;
  std::vector<ar::Member> members;
  for (const auto& [object, marker] : joined.markers) {
    if (&inputs.file_of(object) != &file) continue;
    members.push_back({inputs.objects()[object].member_name, joined.copies.at(object)});
    append(words, {"-u", marker});
  }
  if (members.empty()) return;
  words.push_back(write_copy(file.path, ar::write(members)));
  append(file.argument.word_count > 0 ? before_[file.argument.word] : before_.rbegin()->second, words);
}

// An empty `path` removes the file. One that a linker script names is replaced in a copy of the script.
void LinkLine::replace(const InputFile& file, const std::string& path) {
  if (file.scripts.empty()) {
    replaced_[file.argument.word] = {file.argument.word_count, path.empty() ? Strings() : Strings{path}};
    return;
  }
  if (file.scripts.size() > 1) {
    throw Error(file.path,
                " must join a device link, but is named by nested linker scripts\nfix: name it on the link line");
  }
  const std::string& script = file.scripts[0];
  if (!script_copies_.contains(script)) script_copies_[script] = write_copy(script, read_file(script));
  const std::string& copy = script_copies_[script];
  const std::string name = cat(file.argument.is_library ? "-l" : "", file.argument.name);
  std::string text = read_file(copy);
  for (const char before : std::string_view("( \t\n,\"")) {
    for (const char after : std::string_view(") \t\r\n,\""))
      text = replace_all(text, cat(before, name, after), cat(before, path, after));
  }
  write_file(copy, text);
  replaced_[file.argument.word] = {file.argument.word_count,
                                   {copy, "-L" + fs::absolute(script).parent_path().native()}};
}

// The record says that gcc compiled the file with -fopenmp, and nothing in the link supplies what that needs.
void LinkLine::add_openmp_runtime() {
  const LinkerCommand& command = context_.command;
  if (command.shared) return;
  for (const auto& [name, user] : context_.selection->undefined()) {
    if (!starts_with_any(name, {"GOMP_", "omp_"})) continue;
    const auto unit = std::ranges::find(context_.units, user, &DeviceUnit::object);
    if (unit == context_.units.end() || !unit->record || !unit->record->uses_openmp || !unit->record->recipe) continue;
    if (contains(unit->record->recipe->host_compiler, "clang") ||
        !locate({.name = "gomp", .is_library = true}, command))
      return;
    log("adding -lgomp for ", context_.object_name(user));
    before_[command.inputs.back().word].emplace_back("-lgomp");
    return;
  }
}

Strings LinkLine::words() const {
  const Strings& original = context_.command.words;
  Strings words;
  for (size_t word = 0; word < original.size(); ++word) {
    if (const auto added = before_.find(word); added != before_.end()) append(words, added->second);
    if (const auto change = replaced_.find(word); change != replaced_.end()) {
      append(words, change->second.second);
      word += change->second.first - 1;
    } else {
      words.push_back(original[word]);
    }
  }
  return words;
}

std::string LinkLine::with_original_paths(std::string text) const {
  for (auto copy = originals_.begin(); !text.empty() && copy != originals_.end(); ++copy)
    text = replace_all(text, copy->first, copy->second);
  return text;
}

std::string LinkLine::with_users_names(std::string text) const {
  text = with_original_paths(std::move(text));
  for (const InputFile& file : context_.inputs.files()) {
    if (!text.empty() && file.object_count == 1 && is_scratch_path(file.path)) {
      text = replace_all(text, file.path, context_.object_name(file.first_object));
    }
  }
  return text;
}

}  // namespace autordc
