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

struct LinkLine {
  Strings words;
  std::vector<std::pair<std::string, std::string>> originals{};  // Paths in scratch, each with the user's behind it.
};

// Changes to a line, by word.
struct WordChanges {
  std::map<size_t, Strings> before;
  std::map<size_t, Strings> instead;

  void replace(const LinkerInput& input, Strings words);
  [[nodiscard]] Strings applied_to(const Strings& original) const;
};

// Writes the copies to scratch.
LinkLine changed_line(const LinkContext& context);

// All of an archive, with the copies in place of their members.
std::vector<ar::Member> joined_members(const LinkInputs& inputs, const InputFile& archive, const JoinedObjects& joined);

}  // namespace autordc
