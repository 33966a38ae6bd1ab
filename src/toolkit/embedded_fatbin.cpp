#include "autordc/toolkit/embedded_fatbin.hpp"

namespace autordc {
namespace {

constexpr std::string_view kDataStart = "\".quad ";
constexpr std::string_view kDataEnd = "\\n\"";

bool is_data(std::string_view line) { return line.starts_with(kDataStart) && line.ends_with(kDataEnd); }

}  // namespace

std::string with_data_from(std::string_view text, const fs::path& file) {
  std::string changed;
  for (bool has_data = false; !text.empty();) {
    const std::string_view line = take_line(text);
    if (is_data(line)) {
      if (!std::exchange(has_data, true)) changed += cat("\".include \\\"", file.native(), "\\\"\\n\"\n");
    } else if (line.starts_with("extern const ") && line.ends_with("];")) {
      changed += cat(line.substr(0, line.find('[')), "[];\n");
    } else {
      changed += cat(line, '\n');
    }
  }
  return changed;
}

std::string data_as_assembly(std::string_view text) {
  std::string assembly;
  while (!text.empty()) {
    const std::string_view line = take_line(text);
    if (is_data(line)) assembly.append(line.substr(1, line.size() - 1 - kDataEnd.size())).push_back('\n');
  }
  return assembly;
}

}  // namespace autordc
