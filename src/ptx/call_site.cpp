#include "autordc/ptx/call_site.hpp"

#include <map>
#include <set>

#include "autordc/ptx/lexer.hpp"

namespace autordc::ptx {
namespace {

using Form = Statement::Form;

bool is_prototype(const Statement& statement) { return statement.tokens[0] == ".callprototype"; }

bool labels_prototype(std::span<const Statement> statements, size_t at) {
  return statements[at].form == Form::Label && at + 1 < statements.size() && is_prototype(statements[at + 1]);
}

// With -G. Only the debug sections name it, so it may move, but must stand once.
bool is_debug_label(const Statement& statement) {
  return statement.form == Form::Label && statement.tokens[0].starts_with("$L__tmp");
}

bool is_argument_store(const Statement& statement) { return statement.tokens[0].starts_with("st.param"); }

bool is_instruction(const Statement& statement) {
  return statement.form == Form::Other && !statement.tokens[0].starts_with('.');
}

// A call ends with its prototype's label.
std::string_view last_operand(const Statement& call) { return call.tokens[call.tokens.size() - 2]; }

// The registers of the first operand, which may be a vector in braces.
std::vector<std::string_view> written_registers(const Statement& instruction) {
  std::vector<std::string_view> registers;
  bool in_vector = false;
  for (const std::string_view token : instruction.tokens) {
    if (token == "," && !in_vector) break;
    if (token == "{" || token == "}") in_vector = token == "{";
    if (token.starts_with('%')) registers.push_back(token);
  }
  return registers;
}

}  // namespace

std::optional<std::string_view> callee_of(const Statement& statement) {
  const auto end = statement.tokens.end();
  if (!statement.is("call")) return std::nullopt;

  // The form is: call (results), callee, (arguments). The results may be missing.
  auto token = statement.tokens.begin() + static_cast<ptrdiff_t>(statement.keyword_at()) + 1;
  if (*token == "(") token = std::find(std::find(token, end, ")"), end, ",");
  if (token != end && *token == ",") ++token;
  return token == end ? std::nullopt : std::optional(*token);
}

Strings alignments_in(std::string_view text) {
  Strings alignments;
  for (Lexer lexer(text); !lexer.at_end();) {
    if (lexer.next() == ".align") alignments.emplace_back(lexer.next());
  }
  return alignments;
}

std::vector<PointerCall> pointer_calls(std::span<const Statement> statements) {
  std::map<std::string_view, std::string_view> prototypes;
  std::vector<PointerCall> calls;
  for (size_t at = 0; at < statements.size(); ++at) {
    if (labels_prototype(statements, at)) prototypes[statements[at].tokens[0]] = statements[at + 1].text;
    const std::optional<std::string_view> callee = callee_of(statements[at]);
    if (!callee || !callee->starts_with('%')) continue;

    PointerCall& call = calls.emplace_back(PointerCall{at, {}, {}});
    const auto prototype = prototypes.find(last_operand(statements[at]));
    if (prototype == prototypes.end()) continue;

    Lexer lexer(prototype->second);
    lexer.next();
    call.prototype = read_sizes(lexer);
    lexer.next();
    call.prototype += read_sizes(lexer);
    call.alignments = alignments_in(prototype->second);
  }
  return calls;
}

std::optional<CallBlock> CallBlock::around(std::span<const Statement> statements, size_t call) {
  CallBlock block(statements, call);
  const Statement& statement = statements[call];
  const bool is_plain_call = !statement.is_guarded() && statement.tokens[statement.tokens.size() - 3] == ",";
  if (is_plain_call && statement.depth > 1 && block.find_braces() && block.find_prologue()) return block;
  return std::nullopt;
}

// False if the block holds another block, a second call, or a label that a branch could go to.
bool CallBlock::find_braces() {
  const auto can_repeat = [this](size_t at) {
    const Statement& statement = statements_[at];
    return statement.form == Form::Line || labels_prototype(statements_, at) || is_debug_label(statement) ||
           (statement.form == Form::Other && !callee_of(statement));
  };

  first_ = call_ - 1;
  while (can_repeat(first_)) --first_;
  last_ = call_ + 1;
  while (can_repeat(last_)) ++last_;

  return statements_[first_].form == Form::Open && statements_[last_].form == Form::Close;
}

// If the pointer is made in the block, all its instructions before the call move out, other than the stores of
// arguments. They then run before those stores, so they may write no register that one of them reads.
bool CallBlock::find_prologue() {
  std::set<std::string_view> stored;
  std::set<std::string_view> declared;
  bool makes_pointer = false;
  bool can_move = true;

  for (size_t at = first_ + 1; at < call_; ++at) {
    const Statement& statement = statements_[at];
    if (is_argument_store(statement)) {
      stored.insert(statement.tokens.begin(), statement.tokens.end());
    } else if (is_instruction(statement)) {
      const std::vector<std::string_view> written = written_registers(statement);
      makes_pointer |= has(written, pointer());
      const auto is_stored = [&](std::string_view name) { return stored.contains(name); };
      const auto is_declared_in_block = [&](std::string_view name) { return declared.contains(name); };
      can_move &=
          std::ranges::none_of(written, is_stored) && std::ranges::none_of(statement.tokens, is_declared_in_block);
      prologue_.push_back(at);
    } else if (statement.form == Form::Other) {
      for (const std::string_view token : statement.tokens) {
        if (token.starts_with('%')) return false;
        if (is_name(token)) declared.insert(token);
      }
    }
  }

  if (!makes_pointer) prologue_.clear();
  return !makes_pointer || can_move;
}

std::string CallBlock::prologue() const {
  std::string text;
  for (size_t at = first_; at <= last_; ++at) {
    if (is_debug_label(statements_[at])) text += fmt::format("{}\n", statements_[at].text);
  }
  for (const size_t at : prologue_) text += fmt::format("{}\n", statements_[at].text);
  return text;
}

std::string CallBlock::calling(std::string_view function) const {
  std::string text;
  for (size_t at = first_; at <= last_; ++at) {
    const Statement& statement = statements_[at];
    const bool is_for_pointer = labels_prototype(statements_, at) || is_prototype(statement);
    if (has(prologue_, at) || is_debug_label(statement) || (is_for_pointer && !function.empty())) continue;
    if (at != call_ || function.empty()) {
      text += fmt::format("{}\n", statement.text);
      continue;
    }

    // Without the comma and the prototype's label at its end.
    for (const std::string_view token : std::span(statement.tokens).first(statement.tokens.size() - 3))
      text += fmt::format("{} ", token == pointer() ? function : token);
    text += ";\n";
  }
  return text;
}

}  // namespace autordc::ptx
