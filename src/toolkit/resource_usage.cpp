#include "autordc/toolkit/resource_usage.hpp"

#include <optional>

namespace autordc {
namespace {

// What stands in `line` between `lead` and `end`, or the line's end.
std::optional<std::string_view> text_after(std::string_view line, std::string_view lead, char end = '\n') {
  const size_t at = line.find(lead);
  if (at == std::string_view::npos) return std::nullopt;
  line.remove_prefix(at + lead.size());
  return line.substr(0, line.find(end));
}

// ptxas gives some advice as information, with -v or without.
bool is_resource_usage(std::string_view line) {
  const bool is_advice = contains(line, "Performance Loss") || contains(line, "Advisory") || contains(line, ": (C");
  return (starts_with_any(line, {"ptxas info", "nvlink info", kOwnUsageLead}) && !is_advice) ||
         contains(line, " bytes stack frame, ");
}

std::string select_lines(std::string_view messages, bool wants_usage) {
  std::string selected;
  for (const std::string_view line : lines_of(messages)) {
    if (is_resource_usage(line) == wants_usage) selected += fmt::format("{}\n", line);
  }
  return selected;
}

}  // namespace

Frames read_frames(std::string_view messages, bool is_relocatable) {
  Frames frames;
  std::string_view kernel;
  std::string_view function;
  for (const std::string_view line : lines_of(messages)) {
    if (!is_relocatable) kernel = text_after(line, "Compiling entry function '", '\'').value_or(kernel);
    function = text_after(line, "Function properties for ").value_or(function);
    if (const std::optional<std::string_view> spills = text_after(line, " bytes stack frame, "))
      frames[{kernel, function}] = {leading_number(trim(line)), leading_number(*spills)};
  }
  return frames;
}

std::string only_resource_usage(std::string_view messages) { return select_lines(messages, true); }

std::string without_resource_usage(std::string_view messages) { return select_lines(messages, false); }

std::map<std::string, std::string> stack_warnings(std::string_view messages) {
  std::map<std::string, std::string> warnings;
  for (const std::string_view line : lines_of(messages)) {
    if (const std::optional<std::string_view> kernel = text_after(line, "Stack size for entry function '", '\''))
      warnings[std::string(*kernel)] = fmt::format("{}\n", line);
  }
  return warnings;
}

}  // namespace autordc
