#include "autordc/link/real_linker.hpp"

#include <ranges>

#include "autordc/options/linker_script.hpp"
#include "autordc/options/words.hpp"
#include "autordc/support/error.hpp"
#include "autordc/support/hook_folder.hpp"

namespace autordc {
namespace {

// The values that clang's command line gives to an option. Each is the word after one of `alone`, or the rest of a word
// that starts with one of `joined`.
Strings values_of(const Strings& words, const Strings& alone, const Strings& joined) {
  Strings values;
  for (auto word = words.begin(); word != words.end(); ++word) {
    const auto start =
        std::ranges::find_if(joined, [&word](const std::string& name) { return word->starts_with(name); });
    if (has(alone, *word) && word + 1 != words.end()) {
      values.push_back(*++word);
    } else if (start != joined.end()) {
      values.push_back(word->substr(start->size()));
    }
  }
  return values;
}

// Such as "aarch64-linux-gnu-", from a compiler's command.
std::optional<std::string> target_prefix(const Strings& words) {
  const Strings targets = values_of(words, {"-target"}, {"--target="});
  if (!targets.empty()) return targets.back() + '-';
  if (words.empty()) return std::nullopt;

  const std::string name = fs::path(words[0]).filename();
  for (const char* kind : {"-clang", "-gcc", "-g++", "-c++", "-cc", "-gfortran"}) {
    if (contains(name, kind)) return name.substr(0, name.rfind(kind) + 1);
  }
  return std::nullopt;
}

// Where the compiler would have looked, as folders, or as starts of a path such as /opt/bin/aarch64-linux-gnu-.
// gcc passes all that come before PATH in COMPILER_PATH, and clang none.
Strings places_for_linker() {
  const fs::path driver = link_driver().value_or(fs::path());
  Strings places;
  Strings folders = program_folders();
  Strings words{driver};
  if (contains(driver.filename().native(), "clang")) {
    words = expand_response_files(parent_arguments());
    places = values_of(words, {"-B", "--prefix"}, {"-B", "--prefix="});
    folders.insert(folders.begin(), driver.parent_path());
  }

  append(places, split(environment("COMPILER_PATH"), ':'));
  if (const std::optional<std::string> prefix = target_prefix(words)) {
    for (const std::string& folder : folders) places.push_back(fs::path(folder) / *prefix);
  }
  append(places, folders);
  return places;
}

std::string find_linker(const std::string& name) {
  for (const std::string& place : places_for_linker()) {
    std::error_code ignored;
    std::string path = fs::is_directory(place, ignored) ? (fs::path(place) / name).native() : place + name;
    if (is_program(path) && !is_autordc(path)) return path;
  }
  throw Error("cannot find the linker {}\nfix: install it, or put its folder on PATH", name);
}

// The linker may be a script that starts another by name, which must not be the hook again.
Environment environment_without_hook() {
  Environment changes = mold_behind_hook();
  Strings folders = program_folders();
  if (std::erase_if(folders, [](const std::string& folder) { return is_autordc(fs::path(folder) / "ld"); }) > 0)
    changes["PATH"] = join(folders, ":");
  return changes;
}

}  // namespace

RealLinker::RealLinker(const Context& context, const std::string& name)
    : context_(context), path_(find_linker(name)), environment_(environment_without_hook()) {}

Command RealLinker::invocation(const Strings& words) const {
  constexpr size_t kMostBytes = 100'000;
  Command command{.words = {path_}, .environment = environment_};
  if (const std::string text = response_file(words); text.size() >= kMostBytes) {
    const fs::path file = context_.scratch().new_folder() / "linker.rsp";
    write_file(file, text);
    command.words.push_back('@' + file.native());
  } else {
    append(command.words, words);
  }
  return command;
}

// This process can become the linker only if there is no response file, which is in scratch and must outlive the
// linker.
int RealLinker::pass_through(const Strings& words) const {
  Command command = invocation(words);
  if (std::ranges::equal(words, command.words | std::views::drop(1)))
    context_.become(command.words, command.environment);

  command.capture = Capture::Nothing;
  command.foreground = true;
  return relay(context_.run(command));
}

std::string RealLinker::answer_to(const Strings& words) const {
  Command command = invocation(words);
  command.environment.emplace("LC_ALL", "C");
  const Outcome outcome = context_.run(command);
  return without_colours(outcome.output + outcome.errors);
}

LinkerKind RealLinker::kind() const {
  const std::string version = answer_to({"--version"});
  if (version.starts_with("GNU ld")) return LinkerKind::GnuLd;
  return contains(version, "LLD") ? LinkerKind::Lld : LinkerKind::Other;
}

Strings RealLinker::own_library_folders(const std::string& emulation) const {
  Strings words{"--verbose", "-o", context_.scratch().new_folder() / "unused"};  // gold would remove a.out.
  if (!emulation.empty()) append(words, {"-m", emulation});

  Strings folders;
  for (const ScriptEntry& entry : read_linker_script(answer_to(words))) {
    if (entry.kind == ScriptEntry::Kind::Folder) folders.push_back(entry.name);
  }
  return folders;
}

}  // namespace autordc
