// Splits C++ into tokens: the user's source, the preprocessed text, and what the front ends make of it.
#pragma once

#include <optional>
#include <span>

#include "autordc/support/text.hpp"

namespace autordc {

inline bool is_identifier_character(char c) { return is_word_character(c) || c == '$'; }

// A word, a number, a literal or one other character, as a view of the text.
struct Token : std::string_view {
  bool is_in_source = false;  // Of a preprocessed text: not in a header.

  [[nodiscard]] bool is_word() const { return is_identifier_character(front()); }
  [[nodiscard]] bool is_literal() const { return front() == '"' || front() == '\''; }
};

using Tokens = std::span<const Token>;

// Removes the next token from `code`, with the spaces and comments before it. A quote that is not closed ends with its
// line.
std::optional<Token> take_token(std::string_view& code);
std::vector<Token> tokens_of(std::string_view code);

// Removes the next word. Those in literals count too, as inline PTX names symbols there.
std::optional<std::string_view> take_word(std::string_view& text);

// With spaces in their place, so that every line and offset stays.
std::string without_comments(std::string_view code);

// Of the brackets of any kind that `tokens` start with. 0 if they start with none, or if those are not closed.
size_t length_of_group(Tokens tokens);

}  // namespace autordc
