// However autordc ends, SIGKILL included, its children stop and its unfinished files go.
#pragma once

#include <sys/types.h>

#include "autordc/support/files.hpp"

namespace autordc {

// The process group for children. The first call starts its guardian, so make that call before any thread.
pid_t child_group();

// Passes signals on to `child`, which is not in the child group; 0 ends that.
void watch_foreground_child(pid_t child);

// Throws Interrupted once a signal has come.
void stop_if_interrupted();

// Ends all children and removes the scratch folder. Returns the signal that came, or 0.
int clean_up();

[[noreturn]] void die_by_signal(int signal);

// A new empty folder that only this user can enter, and that clean_up() removes.
fs::path new_scratch_folder();

// The same, under a path that depends only on `name`, unless another process has that now. A cache that hashes a
// tool's arguments needs that.
fs::path new_scratch_folder_named(std::string_view name);

// Whether `path` is in the scratch folder of some autordc or nvcc process.
bool is_scratch_path(std::string_view path);

// A file that is removed unless keep() is called.
class UnfinishedFile {
 public:
  explicit UnfinishedFile(const fs::path& path);
  UnfinishedFile(const UnfinishedFile&) = delete;
  UnfinishedFile& operator=(const UnfinishedFile&) = delete;
  ~UnfinishedFile();

  [[nodiscard]] const fs::path& path() const { return path_; }
  void keep() { kept_ = true; }

 private:
  fs::path path_;
  bool kept_ = false;
};

}  // namespace autordc
