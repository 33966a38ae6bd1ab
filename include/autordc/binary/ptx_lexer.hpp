// Splits PTX into tokens, and passes over its comments.
#pragma once

#include "autordc/support/error.hpp"

namespace autordc::ptx {

// An instruction with its qualifiers, such as "ld.param.u64", is one token.
inline bool is_token_character(char c) { return is_word_character(c) || c == '$' || c == '%' || c == '.'; }

// Not a number, a register, a directive or punctuation.
inline bool is_name(std::string_view token) {
  return token[0] == '$' || (is_word_character(token[0]) && !is_digit(token[0]));
}

// Tokens are views of the text, and never empty.
class Lexer {
 public:
  explicit Lexer(std::string_view text) : text_(text) {}

  // Moves to the start of the next token.
  bool at_end() {
    while (at_ < text_.size()) {
      if (is_space(text_[at_])) {
        ++at_;
      } else if (text_[at_] == '/' && text_.substr(at_).starts_with("//")) {
        skip_line();
      } else if (text_[at_] == '/' && text_.substr(at_).starts_with("/*")) {
        skip_past("*/", 2);
      } else {
        return false;
      }
    }
    return true;
  }

  std::string_view next() {
    if (at_end()) throw FormatError("the PTX ends in the middle of a statement");
    const size_t start = at_;
    if (text_[at_] == '"') {
      skip_past("\"", 1);
    } else if (is_token_character(text_[at_++])) {
      while (at_ < text_.size() && is_token_character(text_[at_])) ++at_;
    }
    return since(start);
  }

  bool accept(char punctuation) {
    const bool found = !at_end() && text_[at_] == punctuation;
    if (found) ++at_;
    return found;
  }

  void skip_to(std::string_view token) {
    while (next() != token) {
    }
  }
  void skip_line() { skip_past("\n", 0); }

  [[nodiscard]] size_t offset() const { return at_; }
  [[nodiscard]] size_t offset_of(std::string_view token) const {
    return static_cast<size_t>(token.data() - text_.data());
  }
  [[nodiscard]] std::string_view since(size_t start) const { return text_.substr(start, at_ - start); }

 private:
  void skip_past(std::string_view end, size_t from) {
    const size_t found = text_.find(end, at_ + from);
    at_ = found == std::string_view::npos ? text_.size() : found + end.size();
  }

  std::string_view text_;
  size_t at_ = 0;
};

// Reads a parameter list, if one follows, and returns the sizes in it, such as "(64,8x16)".
std::string read_sizes(Lexer& lexer);

}  // namespace autordc::ptx
