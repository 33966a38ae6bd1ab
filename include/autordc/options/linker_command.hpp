// What autordc needs to know of a GNU-style linker's command line.
#pragma once

#include "autordc/support/files.hpp"

namespace autordc {

struct LinkerInput {
  std::string name;         // A path, or what follows -l.
  bool is_library = false;  // Named with -l.
  bool whole_archive = false;
  bool static_only = false;
  size_t word = 0;  // Where it starts among the words.
  size_t word_count = 1;
  bool is_lazy = false;           // After --start-lib, an object is taken only if it is needed.
  bool is_script_option = false;  // Named with -T, it takes the place of the default script.
};

// A file in which the linker names its inputs, such as the dependency file or the map.
struct Listing {
  std::string option;
  std::string path;

  // Where it may be written, by a link that makes `output`.
  [[nodiscard]] Strings possible_files(const std::string& output) const;
};

// From --remap-inputs: the linker reads `target` in place of a file that matches `pattern`.
struct Remap {
  std::string pattern;
  std::string target;
  size_t word = 0;  // Where its option starts.
};

// Where an option's value stands. It ends its word.
struct ValuePlace {
  size_t word = 0;
  size_t offset = 0;
};

struct LinkerCommand {
  Strings words;  // With response files expanded.
  std::vector<LinkerInput> inputs;
  Strings library_folders;
  Strings required_symbols;
  std::vector<Remap> remaps;
  std::vector<ValuePlace> run_paths;
  std::vector<ValuePlace> version_scripts;
  Strings excluded_archives;  // From --exclude-libs.
  std::string soname;
  std::string output = "a.out";
  std::vector<Listing> listings;
  std::string sysroot;
  std::string emulation;
  bool shared = false;
  bool seals = false;    // The output is a sealed archive.
  bool partial = false;  // ld -r.
  bool allows_multiple_definitions = false;
  bool remaps_like_lld = false;  // The words do not tell. See link/inputs/file_search.cpp.
};

LinkerCommand parse_linker_command(const Strings& arguments);

}  // namespace autordc
