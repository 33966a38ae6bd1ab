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

}  // namespace autordc
