#include "autordc/support/scratch.hpp"

#include <unistd.h>

#include <cstdlib>
#include <stdexcept>

#include "autordc/support/environment.hpp"
#include "autordc/support/guardian.hpp"

namespace autordc {
namespace {

constexpr std::string_view kScratchPrefix = "autordc-scratch.";
constexpr std::string_view kAnyScratchFolder = "autordc-scratch.any/0";

// Not an Error. Passes catch those as the failure of one piece or twin, and go on without it, even without a join.
using FatalError = std::runtime_error;

fs::path make_scratch_root() {
  std::string problems;
  for (const std::string& folder : {environment("TMPDIR"), std::string("/tmp"), std::string("/var/tmp")}) {
    if (folder.empty()) continue;
    std::string pattern = fs::absolute(folder) / fmt::format("{}XXXXXX", kScratchPrefix);

    // nvcc hands these paths to a shell, and splits some of them at commas.
    if (pattern.find_first_of("$`\"'\\, \t\n()<>;&|*?[]{}") != std::string::npos) continue;
    if (mkdtemp(pattern.data()) != nullptr) return pattern;
    problems += fmt::format("\n{}: {}", folder, errno_text());
  }
  throw FatalError("cannot make a scratch folder" + problems + "\nfix: set TMPDIR to a folder with free space");
}

}  // namespace

fs::path Scratch::new_folder() {
  const std::scoped_lock lock(mutex_);
  if (root_.empty()) {
    child_group();
    root_ = make_scratch_root();
    remove_at_exit(root_);
  }

  fs::path folder = root_ / std::to_string(folder_count_++);
  std::error_code error;
  fs::create_directory(folder, error);
  if (error) throw FatalError(fmt::format("cannot make the scratch folder {}: {}", folder.native(), error.message()));
  return folder;
}

fs::path Scratch::new_folder_named(std::string_view name) {
  fs::path folder = new_folder();
  fs::path link = root_.parent_path() / fmt::format("{}{}", kScratchPrefix, name);
  if (symlink(folder.c_str(), link.c_str()) != 0) return folder;

  remove_at_exit(link);
  return link;
}

bool is_scratch_path(std::string_view path) { return contains(path, kScratchPrefix) || contains(path, "/tmpxft_"); }

std::string without_scratch(std::string_view text) {
  std::string changed;
  for (size_t at = find_part(text, kScratchPrefix); at != std::string_view::npos;
       at = find_part(text, kScratchPrefix)) {
    const size_t number = std::min(text.size(), at + kScratchPrefix.size() + std::string_view("XXXXXX/").size());
    changed.append(text.substr(0, at)).append(kAnyScratchFolder);
    text.remove_prefix(std::min(text.size(), text.find_first_not_of("0123456789", number)));
  }
  return changed.append(text);
}

std::string with_scratch(std::string_view text, const fs::path& folder) {
  return replace_all(text, kAnyScratchFolder, (folder.parent_path().filename() / folder.filename()).native());
}

}  // namespace autordc
