#include "autordc/ptx/body.hpp"

#include "autordc/ptx/lexer.hpp"

namespace autordc::ptx {

std::vector<Statement> split_body(std::string_view body) {
  using Form = Statement::Form;
  std::vector<Statement> statements;
  size_t depth = 0;
  for (Lexer lexer(body); !lexer.at_end();) {
    const size_t start = lexer.offset();
    const std::string_view first = lexer.next();
    if (depth == 0 && (first != "{" || !statements.empty())) throw FormatError("a function's braces do not match");

    Statement statement{Form::Other, {}, {first}, depth};
    if (first == "{") {
      statement = {Form::Open, {}, {first}, ++depth};
    } else if (first == "}") {
      statement = {Form::Close, {}, {first}, depth--};
    } else if (first == ".loc") {
      statement.form = Form::Line;
      lexer.skip_line();
    } else if (is_name(first) && !body.substr(lexer.offset()).starts_with("::") && lexer.accept(':')) {
      statement.form = Form::Label;
    } else {
      while (statement.tokens.back() != ";") statement.tokens.push_back(lexer.next());
    }

    statement.text = lexer.since(start);
    statements.push_back(std::move(statement));
  }
  if (depth != 0) throw FormatError("a function's braces do not match");
  return statements;
}

}  // namespace autordc::ptx
