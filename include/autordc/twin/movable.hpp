// Records that are the same wherever the project is checked out, for builds that make nvcc's objects so.
//
// Such a record names no folder of the project. Its recipe gives paths from a root, and says how far below that the
// compile ran. A link finds the folder again from the object's place, its own folder, or a note in the cache.
//
// For `nvcc -c /work/src/a.cu -I/work/include` in /work/build, the root is /work. The recipe then has the source
// /<root>/src/a.cu, the option -I/<root>/include, and a depth of 1.
#pragma once

#include "autordc/record/record.hpp"
#include "autordc/support/cache.hpp"
#include "autordc/toolkit/transcript.hpp"

namespace autordc {

// The widest folder around the current one that the compile maps to another name, or else that holds the source too.
// Nothing if that is the root of the file system.
std::optional<fs::path> project_root(const Transcript& transcript, const std::string& source);

// In the texts that the device front ends are about to read, since IR holds the names of files.
void take_root_out_of_markers(const Transcript& transcript, const fs::path& root);

// Takes `root` out of the record's paths, and notes the current folder in the cache. `object` is what the record is
// about.
void make_movable(const Cache& cache, Record& record, const fs::path& root, std::string_view object);

// Where the compile ran, and where its links led. Of a movable record, that is known only if this user compiled it.
Strings compile_folders(const Cache& cache, const Recipe& recipe);

// A record's paths, for a compile in `folder`.
struct PlacedRecipe {
  Recipe recipe;                 // Its `folder` and `source` are always filled in.
  std::optional<fs::path> root;  // Nothing if the record is not movable.
};

PlacedRecipe place(const Record& record, const fs::path& folder);

}  // namespace autordc
