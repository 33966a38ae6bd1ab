#include "autordc/support/environment.hpp"

#include <cstdlib>

namespace autordc {

std::string environment(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

std::optional<std::filesystem::path> user_folder(const char* xdg_variable, std::string_view below_home) {
  const std::filesystem::path chosen = environment(xdg_variable);
  if (chosen.is_absolute()) return chosen / "autordc";

  const std::filesystem::path home = environment("HOME");
  if (!home.is_absolute()) return std::nullopt;
  return home / below_home / "autordc";
}

void ask_for_huge_pages(Environment& variables) {
  const std::string own = environment("GLIBC_TUNABLES");
  variables["GLIBC_TUNABLES"] =
      fmt::format("glibc.malloc.hugetlb=1:glibc.malloc.top_pad=8388608{}{}", own.empty() ? "" : ":", own);
}

}  // namespace autordc
