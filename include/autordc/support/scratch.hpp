// Folders for files that last no longer than the process.
#pragma once

#include <mutex>

#include "autordc/support/files.hpp"

namespace autordc {

// It makes nothing until it is asked. Safe to use from several threads.
class Scratch {
 public:
  // A new empty folder that only this user can enter, and that clean_up() removes.
  fs::path new_folder();

  // The same, under a path that depends only on `name`, unless another process has that now. A cache that hashes a
  // tool's arguments needs that.
  fs::path new_folder_named(std::string_view name);

 private:
  std::mutex mutex_;
  fs::path root_;
  unsigned folder_count_ = 0;
};

// Whether `path` is in the scratch folder of some autordc or nvcc process.
bool is_scratch_path(std::string_view path);

// `text` with one fixed name for every scratch folder, whose own names differ from run to run.
std::string without_scratch(std::string_view text);

// Puts `folder`, one of new_folder()'s, in that name's place.
std::string with_scratch(std::string_view text, const fs::path& folder);

}  // namespace autordc
