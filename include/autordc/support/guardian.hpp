// However autordc ends, SIGKILL included, its children stop and its unfinished files go.
//
// No handler runs for SIGKILL, which is what a build tool's timeout or a lack of memory brings. So autordc forks a
// guardian, which leads the process group of the tools, and is told over a socket of each file to remove. When
// autordc dies the socket closes, and the guardian ends the group and removes those files. At an orderly end,
// clean_up() does the same, and ends the guardian too. A foreground child, such as the real linker, is not in that
// group: the kernel sends it SIGTERM when autordc dies.
#pragma once

#include <sys/types.h>

#include "autordc/support/files.hpp"

namespace autordc {

// The process group for children. The first call starts its guardian, so make that call before any thread.
pid_t child_group();

// A folder with all that is in it, or a link. Call child_group() first.
void remove_at_exit(const fs::path& path);

// Ends that group, and removes those paths. Returns the signal that came, or 0.
int clean_up();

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
