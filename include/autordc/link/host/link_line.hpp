// The linker's command with copies and glue in it, and the way back from those to the user's files.
//
// The order of a link line decides which definition wins and when each constructor runs, so every file keeps its place.
// A copy replaces a plain object. The changed members of an archive go into a small archive in front of the original,
// which then has nothing left to give for them. A module's glue stands before its first object:
//
//     ld  main.o a.o libx.a
//     ld  main.o island.o copy/a.o copy/libx.a libx.a
//
// An archive that is taken whole is copied whole, and a linker script that names a changed file is copied too.
#pragma once

#include "autordc/link/context.hpp"

namespace autordc {

class LinkLine {
 public:
  // Writes the copies to scratch.
  LinkLine(const LinkContext& context, const JoinedObjects& joined);

  [[nodiscard]] bool is_changed() const { return !before_.empty() || !replaced_.empty(); }
  [[nodiscard]] Strings words() const;

  // `text` with the user's files in place of copies. That is right for a dependency file.
  [[nodiscard]] std::string with_original_paths(std::string text) const;

  // `text` with sources in place of the objects compiled into scratch.
  [[nodiscard]] std::string with_source_names(std::string text) const;

 private:
  std::string write_for(const std::string& original, std::string_view bytes, std::string_view own_name = {});
  void change_object(const InputFile& file, const JoinedObjects& joined);
  void change_archive(size_t index, const JoinedObjects& joined);
  void replace(const Mention& mention, const Strings& paths);
  void copy_changed_scripts();
  void add_roll_call(const std::string& bytes);
  void add_library_glue(const LibraryGlue& glue);
  void add_openmp_runtime();

  const LinkContext& context_;
  std::map<size_t, Strings> before_;                            // By word.
  std::map<size_t, std::pair<size_t, Strings>> replaced_;       // By word: how many words go, and what comes.
  std::map<size_t, std::map<size_t, Strings>> script_changes_;  // By script and entry.
  std::map<std::string, std::string> originals_;  // By the path of a file in scratch: the user's file behind it.
  Strings natural_copies_;                        // Of the natural archives. They follow the roll call.
};

// All of an archive, with the copies in place of their members.
std::vector<ar::Member> joined_members(const LinkInputs& inputs, const InputFile& archive, const JoinedObjects& joined);

}  // namespace autordc
