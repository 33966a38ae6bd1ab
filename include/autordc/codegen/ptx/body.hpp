// A function's body, statement by statement.
#pragma once

#include "autordc/support/text.hpp"

namespace autordc::ptx {

struct Statement {
  enum class Form { Open, Close, Label, Line, Other };  // A Line is a .loc, which ends without a semicolon.

  Form form;
  std::string_view text;
  std::vector<std::string_view> tokens;
  size_t depth;  // Of the braces around it. A brace counts itself.
};

// The results are views of `body`, which starts and ends with a brace. Throws FormatError.
std::vector<Statement> split_body(std::string_view body);

}  // namespace autordc::ptx
