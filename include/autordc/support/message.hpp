// What autordc itself prints: a line that starts with "autordc:", then indented ones.
#pragma once

#include <string>
#include <string_view>

namespace autordc {

enum class Severity { Error, Warning, Note };

std::string format_message(Severity severity, std::string_view text, bool coloured);

// Prints to standard error, in colour on a terminal unless NO_COLOR is set.
void say(Severity severity, std::string_view text);

// The messages that an autordc printed, out of all that a command did.
std::string own_messages_in(std::string_view errors);

void print(std::string_view text);
void print_error_output(std::string_view text);
bool errors_go_to_terminal();

// Holds back what say() and print_error_output() are given, for work that may be done over. One at a time.
class HeldMessages {
 public:
  HeldMessages();
  HeldMessages(const HeldMessages&) = delete;
  HeldMessages& operator=(const HeldMessages&) = delete;
  ~HeldMessages();  // Prints them.

  void drop() { text_.clear(); }

 private:
  std::string text_;
};

}  // namespace autordc
