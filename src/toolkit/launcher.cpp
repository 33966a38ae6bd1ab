#include "autordc/toolkit/launcher.hpp"

#include "autordc/support/error.hpp"
#include "autordc/support/files.hpp"
#include "autordc/support/settings.hpp"

namespace autordc {

const Strings& launcher() {
  static const Strings words = []() -> Strings {
    const std::string& name = settings().launcher;
    if (name.empty()) return {};
    if (const std::optional<fs::path> path = find_program(name)) return {fs::absolute(*path)};
    throw Error("AUTORDC_LAUNCHER names ", name, ", which is not a program\nfix: install it, or unset that setting");
  }();
  return words;
}

}  // namespace autordc
