#include "autordc/ptx/body.hpp"

namespace autordc::ptx {
namespace {

using Form = Statement::Form;

// The keyword has been read, or the "@" in its place.
void read_up_to_semicolon(Lexer& lexer, Statement& statement) {
  if (statement.keyword == "@") {
    lexer.accept('!');
    statement.guard = lexer.next();
    statement.keyword = lexer.next();
  }
  statement.form = statement.keyword.starts_with('.') ? Form::Directive : Form::Instruction;
  if (statement.keyword == ";") return;

  for (std::string_view token = lexer.next(); token != ";"; token = lexer.next()) {
    const bool is_qualifier = token == ":" || lexer.is_at_keyword();
    if (!is_qualifier) statement.tokens.push_back(token);
  }
}

}  // namespace

// The form is: call (results), callee, (arguments). The results may be missing.
std::optional<std::string_view> Statement::callee() const {
  if (!is("call") || tokens.empty()) return std::nullopt;
  if (tokens[0] != "(") return tokens[0];

  const auto comma = std::find(std::ranges::find(tokens, ")"), tokens.end(), ",");
  if (tokens.end() - comma < 2) return std::nullopt;
  return comma[1];
}

// One statement serves for all, as a large text has millions.
void for_each_statement(Lexer& lexer, const std::function<void(const Statement&)>& visit) {
  if (lexer.at_end() || !lexer.is_before('{')) throw FormatError("a function's braces do not match");
  lexer.start_statement();

  Statement statement;
  do {
    statement.guard.reset();
    statement.tokens.clear();
    statement.keyword = lexer.next();
    const size_t start = lexer.offset_of(statement.keyword);
    if (statement.keyword == "{") {
      statement.form = Form::Open;
      ++statement.depth;
    } else if (statement.keyword == "}") {
      statement.form = Form::Close;
    } else if (is_one_of(statement.keyword, {".loc", ".file", ".target", "#"})) {
      statement.form = Form::Line;
      lexer.skip_line();
    } else if (is_token_character(statement.keyword[0]) && lexer.accept_label_colon()) {
      statement.form = Form::Label;
    } else {
      read_up_to_semicolon(lexer, statement);
    }
    statement.text = lexer.since(start);

    visit(statement);
    if (statement.form == Form::Close) --statement.depth;
  } while (statement.depth > 0);
}

std::vector<Statement> split_body(std::string_view body) {
  std::vector<Statement> statements;
  Lexer lexer(body);
  for_each_statement(lexer, [&statements](const Statement& statement) { statements.push_back(statement); });
  return statements;
}

std::unordered_map<const char*, const Statement*> local_declarations(std::span<const Statement> statements) {
  std::unordered_map<const char*, const Statement*> found;
  std::unordered_map<std::string_view, std::vector<const Statement*>> visible;  // The innermost is last.
  std::vector<std::vector<std::string_view>> blocks;  // The names that each open one declares.

  for (const Statement& statement : statements) {
    if (statement.form == Form::Open) blocks.emplace_back();

    for (const std::string_view name : statement.tokens) {
      if (!is_name(name)) continue;
      std::vector<const Statement*>& declarations = visible[name];
      if (statement.form == Form::Directive) {
        declarations.push_back(&statement);
        blocks.back().push_back(name);
      }
      // A branch may come before its label.
      if (statement.is("bra")) {
        found[name.data()] = &statement;
      } else if (!declarations.empty()) {
        found[name.data()] = declarations.back();
      }
    }

    if (statement.form != Form::Close) continue;
    for (const std::string_view name : blocks.back()) visible[name].pop_back();
    blocks.pop_back();
  }
  return found;
}

// A comma between brackets of any kind parts no operands.
Instruction::Instruction(const Statement& statement) : opcode(statement.keyword), operands(1) {
  const bool is_call = statement.is("call");
  if (is_call && !statement.tokens.empty() && statement.tokens[0] != "(") operands.emplace_back();

  int depth = 0;
  for (const std::string_view token : statement.tokens) {
    if (contains("([{", token)) ++depth;
    if (contains(")]}", token)) --depth;
    if (token == "," && depth == 0) operands.emplace_back();
    if (is_name(token) || token[0] == '%') operands.back().push_back(token);
  }
  if (is_call) operands.resize(3);
}

Instructions::Instructions(std::string_view body) {
  if (body.empty()) return;

  Lexer lexer(body);
  for_each_statement(lexer, [this](const Statement& statement) {
    if (statement.form != Form::Instruction || statement.keyword == ";") return;
    const Instruction& instruction = instructions_.emplace_back(statement);
    for (size_t operand = 0; operand < instruction.operands.size(); ++operand) {
      for (const std::string_view name : instruction.operands[operand])
        occurrences_[name].push_back({instructions_.size() - 1, operand});
    }
  });
}

std::span<const Occurrence> Instructions::occurrences(std::string_view name) const {
  if (const auto* places = find_in(occurrences_, name)) return *places;
  return {};
}

}  // namespace autordc::ptx
