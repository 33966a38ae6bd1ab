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
    follow_statement(start);
    return since(start);
  }

  // Whether the last token names an instruction or a directive. A variable may be called `bra`, `ret` or `cluster`.
  [[nodiscard]] bool is_at_keyword() const { return is_at_keyword_; }

  [[nodiscard]] bool is_before(char punctuation) const { return at_ < text_.size() && text_[at_] == punctuation; }

  bool accept(char punctuation) {
    const bool found = !at_end() && is_before(punctuation);
    if (found) follow_statement(at_++);
    return found;
  }

  // A colon that is not the start of "::".
  bool accept_label_colon() {
    if (at_end() || text_.substr(at_).starts_with("::") || !accept(':')) return false;
    start_statement();
    return true;
  }

  void skip_to(std::string_view token) {
    while (next() != token) {
    }
  }
  void skip_line() {
    skip_past("\n", 0);
    start_statement();
  }

  // Call this after something that ends without a semicolon, such as a function's head.
  void start_statement() { expecting_ = Expecting::Statement; }

  [[nodiscard]] size_t offset() const { return at_; }
  [[nodiscard]] size_t offset_of(std::string_view token) const {
    return static_cast<size_t>(token.data() - text_.data());
  }
  [[nodiscard]] std::string_view since(size_t start) const { return text_.substr(start, at_ - start); }

 private:
  enum class Expecting { Statement, Guard, Operands, RestOfLine };

  // Keeps track of where in a statement the token at `start` stands, as only that tells a keyword from a name. A
  // statement has labels and braces, then perhaps a guard such as @!%p, then its keyword, whose qualifiers may hold
  // "::", and then operands. It ends with a semicolon, except that a .loc ends with its line.
  void follow_statement(size_t start) {
    const char first = text_[start];
    if (expecting_ == Expecting::RestOfLine && start > line_end_) expecting_ = Expecting::Statement;
    is_at_keyword_ = start >= 2 && text_[start - 1] == ':' && text_[start - 2] == ':';
    if (first == ';') {
      expecting_ = Expecting::Statement;
    } else if (expecting_ == Expecting::Guard) {
      if (first != '!') expecting_ = Expecting::Statement;
    } else if (expecting_ == Expecting::Statement && first != '{' && first != '}' && first != ':' && !is_at_label()) {
      is_at_keyword_ = first != '@';
      expecting_ = first == '@' ? Expecting::Guard : Expecting::Operands;
      if (since(start) != ".loc") return;
      expecting_ = Expecting::RestOfLine;
      line_end_ = text_.find('\n', at_);
    }
  }

  [[nodiscard]] bool is_at_label() const {
    const std::string_view rest = text_.substr(std::min(text_.size(), text_.find_first_not_of(" \t", at_)));
    return rest.starts_with(':') && !rest.starts_with("::");
  }

  void skip_past(std::string_view end, size_t from) {
    const size_t found = text_.find(end, at_ + from);
    at_ = found == std::string_view::npos ? text_.size() : found + end.size();
  }

  std::string_view text_;
  size_t at_ = 0;
  Expecting expecting_ = Expecting::Statement;
  size_t line_end_ = 0;
  bool is_at_keyword_ = false;
};

}  // namespace autordc::ptx
