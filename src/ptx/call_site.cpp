#include "autordc/ptx/call_site.hpp"

#include <map>
#include <set>

#include "autordc/ptx/parser.hpp"
#include "autordc/support/edits.hpp"

namespace autordc::ptx {
namespace {

bool is_prototype(const Statement& statement) { return statement.keyword == ".callprototype"; }

bool labels_prototype(std::span<const Statement> statements, size_t at) {
  return statements[at].form == Statement::Form::Label && at + 1 < statements.size() &&
         is_prototype(statements[at + 1]);
}

// With -G. Only the debug sections name it, so it may move, but must stand once.
bool is_debug_label(const Statement& statement) {
  return statement.form == Statement::Form::Label && statement.keyword.starts_with("$L__tmp");
}

}  // namespace

Strings alignments_in(std::string_view text) {
  Strings alignments;
  for (Lexer lexer(text); !lexer.at_end();) {
    if (lexer.next() == ".align") alignments.emplace_back(lexer.next());
  }
  return alignments;
}

std::vector<PointerCall> pointer_calls(std::span<const Statement> statements) {
  std::map<std::string_view, const Statement*> prototypes;
  std::vector<PointerCall> calls;
  for (size_t at = 0; at < statements.size(); ++at) {
    const Statement& statement = statements[at];
    if (labels_prototype(statements, at)) prototypes[statement.keyword] = &statements[at + 1];
    if (!statement.callee().value_or("").starts_with('%')) continue;

    // A call ends with its prototype's label.
    PointerCall& call = calls.emplace_back();
    if (const Statement* prototype = prototypes[statement.tokens.back()])
      call = {prototype_of(*prototype), alignments_in(prototype->text), CallBlock::around(statements, at)};
  }
  return calls;
}

std::optional<CallBlock> CallBlock::around(std::span<const Statement> statements, size_t call) {
  CallBlock block(statements, call);
  const Statement& statement = statements[call];
  const bool is_plain_call = !statement.guard && statement.tokens.size() > 2 && statement.tokens.end()[-2] == ",";
  if (is_plain_call && statement.depth > 1 && block.find_braces() && block.find_prologue()) return block;
  return std::nullopt;
}

// False if the block holds another block, a second call, or a label that a branch could go to.
bool CallBlock::find_braces() {
  const auto can_repeat = [this](size_t at) {
    const Statement& statement = statements_[at];
    if (statement.form == Statement::Form::Label) return labels_prototype(statements_, at) || is_debug_label(statement);
    return statement.form != Statement::Form::Open && statement.form != Statement::Form::Close && !statement.callee();
  };

  first_ = call_ - 1;
  while (can_repeat(first_)) --first_;
  last_ = call_ + 1;
  while (can_repeat(last_)) ++last_;

  return statements_[first_].form == Statement::Form::Open && statements_[last_].form == Statement::Form::Close;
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
    if (statement.keyword.starts_with("st.param") && !statement.guard) {
      stored.insert(statement.tokens.begin(), statement.tokens.end());
    } else if (statement.form == Statement::Form::Instruction) {
      const Operand written = Instruction(statement).operands[0];
      const auto is_stored = [&](std::string_view name) { return stored.contains(name); };
      const auto is_declared_in_block = [&](std::string_view name) { return declared.contains(name); };
      makes_pointer |= has(written, pointer());
      can_move &= std::ranges::none_of(written, is_stored);
      can_move &= std::ranges::none_of(statement.tokens, is_declared_in_block);
      can_move &= !declared.contains(statement.guard.value_or(""));
      prologue_.push_back(at);
    } else {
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

std::string CallBlock::rest_with(std::string_view call, bool keeps_prototype) const {
  std::string text;
  for (size_t at = first_; at <= last_; ++at) {
    const Statement& statement = statements_[at];
    const bool is_for_pointer = labels_prototype(statements_, at) || is_prototype(statement);
    if (has(prologue_, at) || is_debug_label(statement) || (is_for_pointer && !keeps_prototype)) continue;
    text += fmt::format("{}\n", at == call_ ? call : statement.text);
  }
  return text;
}

// The comma and the prototype's label at the end of the call are left out.
std::string CallBlock::calling(std::string_view function) const {
  const Statement& call = statements_[call_];
  Strings words{std::string(call.keyword)};
  for (const std::string_view token : std::span(call.tokens).first(call.tokens.size() - 2))
    words.emplace_back(token == pointer() ? function : token);
  return rest_with(join(words, " ") + " ;", false);
}

std::string CallBlock::calling_through(std::string_view other_pointer) const {
  Edits call(statements_[call_].text);
  call.replace(pointer(), other_pointer);
  return rest_with(call.result(), true);
}

}  // namespace autordc::ptx
