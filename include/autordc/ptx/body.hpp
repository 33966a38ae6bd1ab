// A function's body, statement by statement.
#pragma once

#include <algorithm>
#include "autordc/support/text.hpp"

namespace autordc::ptx {

struct Statement {
  enum class Form { Open, Close, Label, Line, Other };  // A Line is a .loc, which ends without a semicolon.

  Form form;
  std::string_view text;
  std::vector<std::string_view> tokens;
  size_t depth;  // Of the braces around it. A brace counts itself.

  [[nodiscard]] bool is_guarded() const { return tokens[0] == "@"; }

  // The place among the tokens of its instruction or directive.
  [[nodiscard]] size_t keyword_at() const {
    return is_guarded() ? std::min<size_t>(tokens[1] == "!" ? 3 : 2, tokens.size() - 1) : 0;
  }

  // Also in its uniform form, such as bra.uni.
  [[nodiscard]] bool is(std::string_view instruction) const {
    const std::string_view keyword = tokens[keyword_at()];
    return form == Form::Other && keyword.substr(0, keyword.find(".uni")) == instruction;
  }
};

// The results are views of `body`, which starts and ends with a brace. Throws FormatError.
std::vector<Statement> split_body(std::string_view body);

}  // namespace autordc::ptx
