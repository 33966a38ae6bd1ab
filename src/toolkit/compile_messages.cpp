#include "autordc/toolkit/compile_messages.hpp"

namespace autordc {

// The warnings are taken out of the text, since a toolkit refuses -diag-suppress with a number that it does not know.
// If their numbers change, the warnings show again, and nothing else follows.
std::string without_mended_warnings(std::string_view messages) {
  const auto is_mended = [](std::string_view line) {
    return contains(line, "warning") &&
           (contains(line, "#20044-D") || contains(line, "#20280-D") || contains(line, "#20281-D"));
  };
  const auto is_remark = [](std::string_view line) {
    return contains(line, "emark") && contains(line, "-diag-suppress <");
  };

  std::string kept;
  bool dropped_last = false;
  while (!messages.empty()) {
    const std::string_view before = messages;
    const std::string_view line = take_line(messages);

    if (is_mended(line) || (dropped_last && is_remark(line))) {
      // The quoted source line and its caret go too, and so does the empty line after them.
      while (messages.starts_with(' ') || messages.starts_with("\033[0m ")) take_line(messages);
      if (messages.starts_with('\n')) take_line(messages);
      dropped_last = true;
    } else {
      kept += before.substr(0, before.size() - messages.size());
      dropped_last = false;
    }
  }
  return kept;
}

std::optional<std::string> first_source_error(std::string_view messages) {
  while (!messages.empty()) {
    const std::string line = without_colours(take_line(messages));
    const size_t end_of_place = line.find(": error");
    // The place is "file(line)" or "file:line:column".
    if (end_of_place != std::string::npos && line.find_first_of("(:") < end_of_place)
      return replace_all(replace_all(trim(line), "\u2018", "'"), "\u2019", "'");
  }
  return std::nullopt;
}

bool asks_for_separate_compilation(std::string_view errors) {
  return contains(errors, "__global__ functions requires separate compilation");
}

bool failed_outside_the_source(std::string_view errors) {
  for (const std::string_view line : lines_of(errors)) {
    if (starts_with_any(line, {"nvcc fatal", "Killed", "Segmentation fault", "cc1plus: out of memory",
                               "virtual memory exhausted", "LLVM ERROR: out of memory",
                               "Catastrophic error: out of memory", "ptxas fatal   : Memory allocation failure"}) ||
        line.ends_with("No space left on device") ||
        (line.starts_with("nvcc error") && contains(line, "died due to signal")) ||
        contains(line, "signal terminated program"))
      return true;
  }
  return false;
}

}  // namespace autordc
