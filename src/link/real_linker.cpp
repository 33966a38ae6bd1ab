#include "autordc/link/real_linker.hpp"

#include <ranges>

#include "autordc/options/linker_script.hpp"
#include "autordc/options/words.hpp"
#include "autordc/support/error.hpp"
#include "autordc/support/hook_folder.hpp"
#include "autordc/support/lifetime.hpp"
#include "autordc/support/settings.hpp"

namespace autordc {
namespace {

Strings folders_named_with_b(const Strings& arguments) {
  const Strings words = expand_response_files(arguments);
  Strings folders;
  for (auto word = words.begin(); word != words.end(); ++word) {
    if (is_one_of(*word, {"-B", "--prefix"}) && word + 1 != words.end()) {
      folders.push_back(*++word);
    } else if (word->starts_with("-B")) {
      folders.push_back(word->substr(2));
    } else if (word->starts_with("--prefix=")) {
      folders.push_back(word->substr(word->find('=') + 1));
    }
  }
  return folders;
}

// Where the compiler would have looked before PATH. gcc passes all those folders in COMPILER_PATH, and clang none.
Strings compilers_folders() {
  const std::optional<fs::path> driver = link_driver();
  Strings inherited = split(environment("COMPILER_PATH"), ':');
  if (!driver || !contains(driver->filename().native(), "clang")) return inherited;

  Strings folders = folders_named_with_b(parent_arguments());
  append(folders, inherited);
  folders.push_back(driver->parent_path());
  return folders;
}

std::string find_linker(const std::string& name) {
  Strings folders = compilers_folders();
  append(folders, program_folders());
  for (const std::string& folder : folders) {
    std::error_code ignored;
    const bool is_prefix = !fs::is_directory(folder, ignored);  // As in -B/opt/bin/aarch64-linux-gnu-.
    std::string path = is_prefix ? folder + name : (fs::path(folder) / name).native();
    if (is_program(path) && !is_autordc(path)) return path;
  }
  throw Error("cannot find the linker ", name, "\nfix: install it, or put its folder on PATH");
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

RealLinker::RealLinker(const std::string& name) : path_(find_linker(name)), environment_(environment_without_hook()) {}

Command RealLinker::invocation(const Strings& words) const {
  constexpr size_t kMostBytes = 100'000;
  Command command{.words = {path_}, .environment = environment_};
  if (const std::string text = response_file(words); text.size() >= kMostBytes) {
    const fs::path file = new_scratch_folder() / "linker.rsp";
    write_file(file, text);
    command.words.push_back('@' + file.native());
  } else {
    append(command.words, words);
  }
  return command;
}

// A response file is in scratch, and must outlive the linker.
int RealLinker::pass_through(const Strings& words) const {
  Command command = invocation(words);
  if (std::ranges::equal(words, command.words | std::views::drop(1))) become(command.words, command.environment);
  command.capture = Capture::Nothing;
  command.foreground = true;
  return relay(run(command));
}

std::string RealLinker::answer_to(const Strings& words) const {
  Command command = invocation(words);
  command.environment.emplace("LC_ALL", "C");
  const Outcome outcome = run(command);
  return without_colours(outcome.output + outcome.errors);
}

Strings RealLinker::own_library_folders(const std::string& emulation) const {
  Strings words{"--verbose", "-o", new_scratch_folder() / "unused"};  // gold would remove a.out.
  if (!emulation.empty()) append(words, {"-m", emulation});
  Strings folders;
  for (const ScriptEntry& entry : read_linker_script(answer_to(words))) {
    if (entry.kind == ScriptEntry::Kind::Folder) folders.push_back(entry.name);
  }
  return folders;
}

}  // namespace autordc
