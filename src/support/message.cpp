#include "autordc/support/message.hpp"

#include <unistd.h>

#include <mutex>

#include "autordc/support/environment.hpp"
#include "autordc/support/error.hpp"
#include "autordc/support/files.hpp"
#include "autordc/support/log.hpp"

namespace autordc {
namespace {

std::mutex held_mutex;
std::string* held_text = nullptr;

std::string paint(std::string_view text, std::string_view style, bool coloured) {
  return coloured ? fmt::format("\033[{}m{}\033[0m", style, text) : std::string(text);
}

// Names come from other people's objects, and must not steer the terminal.
std::string printable(std::string_view line) {
  std::string text(line);
  std::ranges::replace_if(
      text, [](char c) { return c != '\t' && static_cast<unsigned char>(c) < ' '; }, '?');
  return text;
}

std::string label(Severity severity, bool coloured) {
  if (severity == Severity::Error) return paint("error:", "1;31", coloured);
  return severity == Severity::Warning ? paint("warning:", "1;35", coloured) : paint("note:", "1;36", coloured);
}

}  // namespace

std::string format_message(Severity severity, std::string_view text, bool coloured) {
  std::string message =
      fmt::format("autordc: {} {}\n", label(severity, coloured), paint(printable(take_line(text)), "1", coloured));
  while (!text.empty()) {
    const std::string line = printable(take_line(text));
    const bool is_fix = line.starts_with("fix:");
    message += fmt::format("  {}\n", is_fix ? paint("fix:", "1;32", coloured) + line.substr(4) : line);
  }
  return message;
}

void say(Severity severity, std::string_view text) {
  log_line(text);
  print_error_output(format_message(severity, text, errors_go_to_terminal() && environment("NO_COLOR").empty()));
}

std::string own_messages_in(std::string_view errors) {
  std::string messages;
  for (bool is_in_message = false; !errors.empty();) {
    const std::string_view line = take_line(errors);
    is_in_message = line.starts_with("autordc:") || (is_in_message && line.starts_with(' '));
    if (is_in_message) messages += fmt::format("{}\n", line);
  }
  return messages;
}

void print(std::string_view text) {
  if (!write_all(STDOUT_FILENO, text)) throw Error("cannot write to standard output: {}", errno_text());
}

void print_error_output(std::string_view text) {
  const std::scoped_lock lock(held_mutex);
  if (held_text != nullptr) {
    held_text->append(text);
  } else {
    write_all(STDERR_FILENO, text);
  }
}

HeldMessages::HeldMessages() { held_text = &text_; }

HeldMessages::~HeldMessages() {
  held_text = nullptr;
  write_all(STDERR_FILENO, text_);
}

bool errors_go_to_terminal() { return isatty(STDERR_FILENO) != 0 && environment("TERM") != "dumb"; }

}  // namespace autordc
