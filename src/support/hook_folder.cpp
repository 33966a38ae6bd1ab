#include "autordc/support/hook_folder.hpp"

#include <fcntl.h>
#include <unistd.h>

#include "autordc/support/environment.hpp"
#include "autordc/support/error.hpp"
#include "autordc/support/hash.hpp"

namespace autordc {
namespace {

constexpr const char* kMoldVariable = "__AUTORDC_MOLD";

// The path goes through nvcc's shell, CMake's parsing and $(autordc link-flags), none of which keeps quoting.
bool survives_shells(const fs::path& path) { return path.is_absolute() && is_plain(path.native(), "/.+-"); }

bool holds_hook(const fs::path& folder) {
  return std::ranges::all_of(
      linker_names(), [&folder](const std::string& name) { return is_same_file(folder / name, own_executable()); });
}

}  // namespace

const Strings& linker_names() {
  static const Strings names = split(AUTORDC_LINKER_NAMES, ':');
  return names;
}

fs::path state_folder() {
  const std::string shared_name = fmt::format("autordc-{}", geteuid());
  std::vector<fs::path> roots;
  if (const auto own = user_folder("XDG_STATE_HOME", ".local/state")) roots.push_back(*own);
  for (const fs::path shared : Strings{"/var/tmp", "/tmp", environment("TMPDIR")})
    roots.push_back(shared / shared_name);

  for (const fs::path& root : roots) {
    fs::path folder = root / digest_of(own_executable().native()).substr(0, 16);
    if (survives_shells(root) && !fs::is_symlink(root) && make_private_folder(root) && make_private_folder(folder)) {
      return folder;
    }
  }
  throw Error("cannot make a folder for the linker hook\nfix: set XDG_STATE_HOME to a writable path without spaces");
}

fs::path hook_folder() {
  const fs::path beside = own_executable().parent_path();
  for (const fs::path& folder : {beside / "libexec/autordc", beside.parent_path() / "libexec/autordc"}) {
    if (survives_shells(folder) && holds_hook(folder)) return folder;
  }

  fs::path folder = state_folder() / "hook";
  std::error_code ignored;
  fs::create_directory(folder, ignored);
  for (const std::string& name : linker_names()) fs::create_symlink(own_executable(), folder / name, ignored);

  if (!holds_hook(folder)) throw Error("cannot make the linker hook in {}\nfix: remove that folder", folder.native());
  return folder;
}

std::string hook_option() { return fmt::format("-B{}/", hook_folder().native()); }

Environment hook_before_mold() {
  const std::string mold = environment("MOLD_PATH");
  if (mold.empty() || is_autordc(mold)) return {};
  return {{"MOLD_PATH", own_executable()}, {kMoldVariable, mold}};
}

Environment mold_behind_hook() {
  const std::string mold = environment(kMoldVariable);
  if (mold.empty()) return {};
  return {{"MOLD_PATH", mold}};
}

bool is_autordc(const fs::path& program) {
  if (is_same_file(program, own_executable()) || real_path(program).filename() == "autordc") return true;

  std::string start(kScriptHeader.size(), '\0');
  const Descriptor file(open(program.c_str(), O_RDONLY | O_CLOEXEC));
  return read(file.get(), start.data(), start.size()) > 0 && start == kScriptHeader;
}

void write_script(const fs::path& path, const Strings& words) {
  const std::string text = fmt::format("{}exec {} \"$@\"\n", kScriptHeader, shell_line(words));
  if (!is_file(path) || read_file(path) != text) write_file_atomically(path, text, 0777);
}

}  // namespace autordc
