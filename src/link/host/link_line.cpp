#include "autordc/link/host/link_line.hpp"

#include "autordc/binary/elf.hpp"
#include "autordc/support/error.hpp"
#include "autordc/support/log.hpp"

namespace autordc {
namespace {

std::string as_script_names(Strings paths) {
  for (std::string& path : paths) path = fmt::format("\"{}\"", fs::absolute(path).native());
  return join(paths, " ");
}

// A new place in scratch whose path ends as `original` does.
fs::path place_like(const fs::path& original, Scratch& scratch) {
  fs::path path = scratch.new_folder();
  for (const fs::path& part : original.relative_path()) {
    if (!is_one_of(part.native(), {".", ".."})) path /= part;
  }
  fs::create_directories(path.parent_path());
  return path;
}

// As lld writes a path in a dependency file. The other linkers escape nothing.
std::string escaped_for_make(std::string_view path) {
  return replace_all(replace_all(replace_all(path, " ", "\\ "), "#", "\\#"), "$", "$$");
}

// A portable object has no recipe, and one made with -fno-ident has no comment.
bool is_from_clang(const Record& record, std::string_view object) {
  return contains(record.recipe ? record.recipe->host_compiler : "", "clang") ||
         contains(elf::File(object).contents(".comment"), "clang");
}

}  // namespace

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
    before_[file.mentions[0].argument.word].push_back(write_for(file.path, glue.bytes, "island.o"));
  }

  std::set<size_t> changed_files;
  for (const auto& [object, bytes] : joined.copies) changed_files.insert(inputs.objects()[object].file);
  for (const size_t object : joined.dropped) changed_files.insert(inputs.objects()[object].file);
  for (const size_t index : changed_files) {
    if (inputs.files()[index].kind == InputKind::Archive) {
      change_archive(index, joined);
    } else {
      change_object(inputs.files()[index], joined);
    }
  }
  copy_changed_scripts();

  // Each -u comes first on the line, so that it holds for every archive.
  for (const auto& [object, symbol] : joined.forced) append(before_[0], {"-u", symbol});
  if (!joined.roll_call.empty()) add_roll_call(joined.roll_call);
  if (joined.library_glue) add_library_glue(*joined.library_glue);
  add_openmp_runtime();
}

// The glue comes first, so that --as-needed keeps each library whose stamps it refers to.
void LinkLine::add_library_glue(const LibraryGlue& glue) {
  const LinkerCommand& command = context_.command;
  append(before_[0], glue.linker_options);
  before_[0].push_back(write_for(context_.inputs.file_of(context_.units[0].object).path, glue.bytes, "libraries.o"));
  if (!glue.linker_options.empty() && !context_.selection->definer("dlopen") && context_.inputs.can_find_library("dl"))
    before_[command.inputs.back().word].emplace_back("-ldl");
  if (glue.version_script.empty()) return;

  const auto [word, offset] = command.version_scripts[0];
  const std::string copy = write_for(command.words[word].substr(offset), glue.version_script);
  replaced_[word] = {1, {command.words[word].substr(0, offset) + copy}};
}

// A copy keeps its name and folders, for --exclude-libs and for a script's patterns, such as *lib/libgpu.a:*. An object
// that we add has a name of its own below that path, so a listing escapes it just when it would escape the original.
std::string LinkLine::write_for(const std::string& original, std::string_view bytes, std::string_view own_name) {
  std::string path =
      place_like(own_name.empty() ? fs::path(original) : fs::path(original) / own_name, context_.scratch());
  write_file(path, bytes);
  originals_[path] = original;
  return path;
}

// A script's list of files cannot be empty, so an empty archive stands for an object that is dropped.
void LinkLine::change_object(const InputFile& file, const JoinedObjects& joined) {
  const bool is_dropped = joined.dropped.contains(file.first_object);
  if (is_dropped && !file.mentions[0].script) return replace(file.mentions[0], {});
  replace(file.mentions[0], {write_for(file.path, is_dropped ? ar::write({}) : joined.copies.at(file.first_object))});
}

// The copy stands before the archive, whose own members then are not needed. It holds the changed members, and for a
// natural archive all others that are linked too.
void LinkLine::change_archive(size_t index, const JoinedObjects& joined) {
  const LinkInputs& inputs = context_.inputs;
  const InputFile& file = inputs.files()[index];
  if (file.argument.whole_archive) {
    const std::string copy = write_for(file.path, ar::write(joined_members(inputs, file, joined)));
    for (const Mention& mention : file.mentions) replace(mention, {copy});
    return;
  }

  std::vector<ar::Member> members;
  for (size_t object = file.first_object; object < file.first_object + file.object_count; ++object) {
    const Object& original = inputs.objects()[object];
    if (const auto copy = joined.copies.find(object); copy != joined.copies.end()) {
      members.push_back({original.member_name, copy->second});
    } else if (joined.natural_archives.contains(index) && context_.selection->is_linked(object)) {
      members.push_back({original.member_name, original.bytes});
    }
  }
  if (members.empty()) return;

  const std::string copy = write_for(file.path, ar::write(members));
  if (file.argument.word_count == 0) {
    before_.rbegin()->second.push_back(copy);  // libcudadevrt follows the last glue, its module's at least.
    return;
  }
  for (const Mention& mention : file.mentions) replace(mention, {copy, file.path});
  if (joined.natural_archives.contains(index)) natural_copies_.push_back(copy);
}

void LinkLine::replace(const Mention& mention, const Strings& paths) {
  if (mention.script) {
    script_changes_[*mention.script][mention.entry] = paths;
    return;
  }

  const LinkerInput& argument = mention.argument;
  Strings words = paths;
  if (argument.is_script_option) {
    const bool is_default = starts_with_any(context_.command.words[argument.word], {"-d", "--d"});
    words.insert(words.begin(), is_default ? "-dT" : "-T");
  }
  replaced_[argument.word] = {argument.word_count, words};
}

// A script's copy lies in another folder, so it names every file by where that was found. The script that names it must
// then be copied too. That one has a lower index, so the work goes from the last script to the first.
void LinkLine::copy_changed_scripts() {
  while (!script_changes_.empty()) {
    auto changes = script_changes_.extract(std::prev(script_changes_.end()));
    const LinkerScript& script = context_.inputs.scripts()[changes.key()];

    std::string text(script.text);

    // From the end, so that the offsets of earlier entries hold.
    for (size_t entry_index = script.entries.size(); entry_index-- > 0;) {
      const ScriptEntry& entry = script.entries[entry_index];
      if (entry.kind == ScriptEntry::Kind::File && !script.found[entry_index].empty())
        changes.mapped().try_emplace(entry_index, Strings{script.found[entry_index]});
      if (const auto paths = changes.mapped().find(entry_index); paths != changes.mapped().end())
        text.replace(entry.offset, entry.length, as_script_names(paths->second));
    }
    replace(script.mention, {write_for(script.path, text)});
  }
}

// The roll call follows all that is searched, and stands before the compiler's last objects, which must end their
// sections.
void LinkLine::add_roll_call(const std::string& bytes) {
  size_t word = 0;
  for (const InputFile& file : context_.inputs.files()) {
    for (const Mention& mention : file.mentions) {
      if (file.is_searched()) word = std::max(word, mention.argument.word + mention.argument.word_count);
    }
  }

  const Strings& words = context_.command.words;
  while (word < words.size() && is_one_of(words[word], {"--end-lib", "--end-group", "-)"})) ++word;

  const InputFile& cause = context_.inputs.file_of(context_.joined.glue[0].first_object);
  before_[word].push_back(write_for(cause.path, bytes, "roll_call.o"));
  append(before_[word], natural_copies_);
}

// Adds -lgomp if a record says that gcc compiled the file with -fopenmp, and nothing in the link supplies what that
// needs.
void LinkLine::add_openmp_runtime() {
  const LinkerCommand& command = context_.command;
  if (command.shared) return;

  for (const auto& [name, user] : context_.selection->undefined()) {
    if (!starts_with_any(name, {"GOMP_", "omp_"})) continue;
    const auto unit = std::ranges::find(context_.units, user, &plan::Unit::object);
    if (unit == context_.units.end() || !unit->record || !unit->record->uses_openmp) continue;
    if (is_from_clang(*unit->record, context_.inputs.objects()[user].bytes) ||
        !context_.inputs.can_find_library("gomp"))
      return;

    log("adding -lgomp for {}", context_.object_name(user));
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

  if (const auto added = before_.find(original.size()); added != before_.end()) append(words, added->second);
  return words;
}

std::string LinkLine::with_original_paths(std::string text) const {
  for (auto copy = originals_.begin(); !text.empty() && copy != originals_.end(); ++copy) {
    text = replace_all(text, copy->first, copy->second);
    if (const std::string escaped = escaped_for_make(copy->first); escaped != copy->first)
      text = replace_all(text, escaped, escaped_for_make(copy->second));
  }
  return text;
}

std::string LinkLine::with_source_names(std::string text) const {
  for (const InputFile& file : context_.inputs.files()) {
    if (!text.empty() && file.object_count == 1 && is_scratch_path(file.path)) {
      text = replace_all(text, file.path, context_.object_name(file.first_object));
    }
  }
  return text;
}

}  // namespace autordc
