#include "autordc/toolkit/tokens.hpp"

namespace autordc {
namespace {

// The length of `text` up to and with `end`, or all of it.
size_t length_with(std::string_view text, std::string_view end, size_t from) {
  return std::min(text.find(end, from), text.size() - end.size()) + end.size();
}

void skip_spaces_and_comments(std::string_view& code) {
  while (!code.empty()) {
    if (is_space(code[0])) {
      code.remove_prefix(1);
    } else if (code.starts_with("//")) {
      take_line(code);
    } else if (code.starts_with("/*")) {
      code.remove_prefix(length_with(code, "*/", 2));
    } else {
      return;
    }
  }
}

size_t length_of_literal(std::string_view code) {
  size_t length = 1;
  while (length < code.size() && code[length] != code[0] && code[length] != '\n')
    length += code[length] == '\\' ? 2 : 1;
  return std::min(length + 1, code.size());
}

// An apostrophe in a number separates digits, as in 1'000.
size_t length_of_word(std::string_view code) {
  const bool is_number = is_digit(code[0]);
  const auto goes_on = [is_number](char c) { return is_identifier_character(c) || (is_number && c == '\''); };
  return static_cast<size_t>(std::ranges::find_if_not(code, goes_on) - code.begin());
}

// `code` starts with its quote.
size_t length_of_raw_string(std::string_view code) {
  const size_t open = code.find_first_of("( \n");
  if (open == std::string_view::npos || code[open] != '(') return length_of_literal(code);
  return length_with(code, fmt::format("){}\"", code.substr(1, open - 1)), open);
}

}  // namespace

std::optional<Token> take_token(std::string_view& code) {
  skip_spaces_and_comments(code);
  if (code.empty()) return std::nullopt;

  Token token{code.substr(0, 1)};
  if (token.is_literal()) token = {code.substr(0, length_of_literal(code))};
  if (token.is_word()) token = {code.substr(0, length_of_word(code))};
  code.remove_prefix(token.size());
  if (!code.starts_with('"') || !is_one_of(token, {"R", "LR", "uR", "UR", "u8R"})) return token;

  token = {code.substr(0, length_of_raw_string(code))};
  code.remove_prefix(token.size());
  return token;
}

std::vector<Token> tokens_of(std::string_view code) {
  std::vector<Token> tokens;
  while (const std::optional<Token> token = take_token(code)) tokens.push_back(*token);
  return tokens;
}

std::optional<std::string_view> take_word(std::string_view& text) {
  const auto* start = std::ranges::find_if(text, is_identifier_character);
  const auto* end = std::find_if_not(start, text.end(), is_identifier_character);
  text = {end, text.end()};
  if (start == end) return std::nullopt;
  return std::string_view(start, end);
}

std::string without_comments(std::string_view code) {
  std::string plain;
  while (!code.empty()) {
    const std::string_view from_gap = code;
    skip_spaces_and_comments(code);
    for (const char c : from_gap.substr(0, from_gap.size() - code.size())) plain += c == '\n' ? '\n' : ' ';

    const std::string_view from_token = code;
    take_token(code);
    plain += from_token.substr(0, from_token.size() - code.size());
  }
  return plain;
}

size_t length_of_group(Tokens tokens) {
  constexpr std::string_view kBrackets = "([{)]}";
  const size_t kind = tokens.empty() ? kBrackets.size() : kBrackets.find(tokens[0]);
  if (kind >= 3) return 0;

  size_t depth = 0;
  for (size_t at = 0; at < tokens.size(); ++at) {
    if (tokens[at][0] == kBrackets[kind]) ++depth;
    if (tokens[at][0] == kBrackets[kind + 3] && --depth == 0) return at + 1;
  }
  return 0;
}

}  // namespace autordc
