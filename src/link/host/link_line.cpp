#include "autordc/link/host/link_line.hpp"

#include "autordc/binary/elf.hpp"
#include "autordc/support/log.hpp"

namespace autordc {
namespace {

std::string as_script_names(Strings paths) {
  for (std::string& path : paths) path = fmt::format("\"{}\"", fs::absolute(path).native());
  return join(paths, " ");
}

// As lld writes a path in a dependency file. The other linkers escape nothing.
std::string escaped_for_make(std::string_view path) {
  return replace_all(replace_all(replace_all(path, " ", "\\ "), "#", "\\#"), "$", "$$");
}

// A portable object has no recipe, and one made with -fno-ident has no comment.
bool is_from_clang(const Record& record, std::string_view object) {
  if (record.recipe && contains(record.recipe->host_compiler, "clang")) return true;
  return contains(elf::File(object).contents(".comment"), "clang");
}

// Whether a record says that gcc compiled the file with -fopenmp, and nothing in the link supplies what that needs.
bool lacks_openmp_runtime(const LinkContext& context) {
  if (context.command.shared) return false;
  for (const auto& [name, user] : context.selection->undefined()) {
    if (!starts_with_any(name, {"GOMP_", "omp_"})) continue;
    const auto unit = std::ranges::find(context.units, user, &plan::Unit::object);
    if (unit == context.units.end() || !unit->record || !unit->record->uses_openmp) continue;
    if (is_from_clang(*unit->record, context.inputs.bytes(user)) || !context.inputs.can_find_library("gomp")) break;

    log("adding -lgomp for {}", context.object_name(user));
    return true;
  }
  return false;
}

ar::Member joined_member(const LinkInputs& inputs, size_t object, const JoinedObjects& joined) {
  ar::Member member{inputs.objects()[object].member_name, inputs.bytes(object)};
  if (const std::string* copy = find_in(joined.copies, object)) member.bytes = *copy;
  return member;
}

class LineWriter {
 public:
  explicit LineWriter(const LinkContext& context) : context_(context) {}

  LinkLine write() {
    for (const Glue& glue : joined_.glue) {
      const InputFile& file = inputs_.file_of(glue.first_object);
      changes_.before[file.mentions[0].argument.word].push_back(write_for(file.path, glue.bytes, "island.o"));
    }

    std::set<size_t> changed_files;
    for (const auto& [object, bytes] : joined_.copies) changed_files.insert(inputs_.objects()[object].file);
    for (const size_t object : joined_.dropped) changed_files.insert(inputs_.objects()[object].file);
    for (const size_t file : changed_files) change_file(file);
    copy_changed_scripts();

    // Each -u comes first on the line, so that it holds for every archive.
    for (const auto& [object, symbol] : joined_.forced) append(changes_.before[0], {"-u", symbol});
    if (joined_.member_references) add_member_references();
    if (joined_.library_glue) add_library_glue(*joined_.library_glue);
    if (lacks_openmp_runtime(context_)) add_library("gomp");
    return {changes_.applied_to(command_.words), std::move(originals_)};
  }

 private:
  // A copy keeps its name and folders, for --exclude-libs and for a script's patterns, such as *lib/libgpu.a:*. An
  // object that we add has a name of its own below that path, so a listing escapes it just when it would escape the
  // original.
  std::string write_for(const std::string& original, std::string_view bytes, const char* own_name = nullptr) {
    fs::path path = context_.scratch().new_folder();
    for (const fs::path& part : fs::path(original).relative_path()) {
      if (!is_one_of(part.native(), {".", ".."})) path /= part;
    }
    if (own_name != nullptr) path /= own_name;
    fs::create_directories(path.parent_path());
    write_file(path, bytes);

    originals_.emplace_back(path, original);
    const std::string escaped = escaped_for_make(path.native());
    if (escaped != path.native()) originals_.emplace_back(escaped, escaped_for_make(original));
    return path;
  }

  void change_file(size_t index) {
    const InputFile& file = inputs_.files()[index];
    const Mention& first = file.mentions[0];
    if (file.kind == InputKind::Archive && file.argument.whole_archive) {
      const std::string copy = write_for(file.path, ar::write(joined_members(inputs_, file, joined_)));
      for (const Mention& mention : file.mentions) replace(mention, {copy});
    } else if (file.kind == InputKind::Archive) {
      put_copies_before(file, joined_.unforced_archives.contains(index));
    } else if (!joined_.dropped.contains(file.first_object)) {
      replace(first, {write_for(file.path, joined_.copies.at(file.first_object))});
    } else if (first.script) {
      replace(first, {write_for(file.path, ar::write({}))});  // A script's list of files cannot be empty.
    } else {
      replace(first, {});
    }
  }

  // The archive's own members then are not needed. For an unforced one, all others that are linked are copied too.
  void put_copies_before(const InputFile& archive, bool is_unforced) {
    std::vector<ar::Member> members;
    for (const size_t object : archive.objects()) {
      if (joined_.copies.contains(object) || (is_unforced && context_.selection->is_linked(object)))
        members.push_back(joined_member(inputs_, object, joined_));
    }
    if (members.empty()) return;

    const std::string copy = write_for(archive.path, ar::write(members));
    if (archive.argument.word_count == 0) {
      changes_.before.rbegin()->second.push_back(copy);  // libcudadevrt follows the last glue, its module's at least.
      return;
    }
    for (const Mention& mention : archive.mentions) replace(mention, {copy, archive.path});
    if (is_unforced) unforced_copies_.push_back(copy);
  }

  void replace(const Mention& mention, Strings paths) {
    if (mention.script) {
      script_changes_[*mention.script][mention.entry] = std::move(paths);
      return;
    }

    if (mention.argument.is_script_option) {
      const bool is_default = starts_with_any(command_.words[mention.argument.word], {"-d", "--d"});
      paths.insert(paths.begin(), is_default ? "-dT" : "-T");
    }
    changes_.replace(mention.argument, std::move(paths));
  }

  // A script's copy lies in another folder, so it names every file by where that was found. The script that names it
  // must then be copied too. That one has a lower index, so the work goes from the last script to the first.
  void copy_changed_scripts() {
    for (auto& [index, changes] : script_changes_) {
      const LinkerScript& script = inputs_.scripts()[index];
      for (const auto& [entry, path] : script.found) changes.try_emplace(entry, Strings{path});

      std::string text(script.text);
      for (const auto& [entry, paths] : std::views::reverse(changes))  // So that earlier offsets hold.
        text.replace(script.entries[entry].offset, script.entries[entry].length, as_script_names(paths));
      replace(script.mention, {write_for(script.path, text)});
    }
  }

  // They follow all that is searched, and stand before the compiler's last objects, which must end their sections.
  void add_member_references() {
    size_t word = 0;
    for (const InputFile& file : inputs_.files()) {
      for (const Mention& mention : file.mentions) {
        if (file.is_searched()) word = std::max(word, mention.argument.word + mention.argument.word_count);
      }
    }

    const Strings& words = command_.words;
    while (word < words.size() && is_one_of(words[word], {"--end-lib", "--end-group", "-)"})) ++word;

    const InputFile& cause = inputs_.file_of(joined_.glue[0].first_object);
    changes_.before[word].push_back(write_for(cause.path, *joined_.member_references, "references.o"));
    append(changes_.before[word], unforced_copies_);
  }

  // The glue comes first, so that --as-needed keeps each library whose stamps it refers to.
  void add_library_glue(const LibraryGlue& glue) {
    append(changes_.before[0], glue.linker_options);
    changes_.before[0].push_back(write_for(inputs_.file_of(context_.units[0].object).path, glue.bytes, "libraries.o"));
    const bool lacks_dlopen = !glue.linker_options.empty() && !context_.selection->definer("dlopen");
    if (lacks_dlopen && context_.inputs.can_find_library("dl")) add_library("dl");
    if (!glue.version_script) return;

    const auto [word, offset] = command_.version_scripts[0];
    const std::string copy = write_for(command_.words[word].substr(offset), *glue.version_script);
    changes_.instead[word] = {command_.words[word].substr(0, offset) + copy};
  }

  void add_library(const std::string& name) { changes_.before[command_.inputs.back().word].push_back("-l" + name); }

  const LinkContext& context_;
  const LinkInputs& inputs_ = context_.inputs;
  const LinkerCommand& command_ = context_.command;
  const JoinedObjects& joined_ = context_.joined;
  WordChanges changes_;
  std::map<size_t, std::map<size_t, Strings>, std::greater<>> script_changes_;  // By script and entry.
  decltype(LinkLine::originals) originals_;
  Strings unforced_copies_;
};

}  // namespace

void WordChanges::replace(const LinkerInput& input, Strings words) {
  instead[input.word] = std::move(words);
  for (size_t rest = 1; rest < input.word_count; ++rest) instead[input.word + rest] = {};
}

Strings WordChanges::applied_to(const Strings& original) const {
  Strings words;
  for (size_t word = 0; word <= original.size(); ++word) {
    if (const Strings* added = find_in(before, word)) append(words, *added);
    if (const Strings* others = find_in(instead, word)) {
      append(words, *others);
    } else if (word < original.size()) {
      words.push_back(original[word]);
    }
  }
  return words;
}

LinkLine changed_line(const LinkContext& context) { return LineWriter(context).write(); }

std::vector<ar::Member> joined_members(const LinkInputs& inputs, const InputFile& archive,
                                       const JoinedObjects& joined) {
  std::vector<ar::Member> members;
  for (const size_t object : archive.objects()) {
    if (!joined.dropped.contains(object)) members.push_back(joined_member(inputs, object, joined));
  }
  return members;
}

}  // namespace autordc
