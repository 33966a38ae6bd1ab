// A function's body, statement by statement. All results are views of its text.
#pragma once

#include <functional>
#include <optional>
#include <span>
#include <unordered_map>

#include "autordc/ptx/lexer.hpp"

namespace autordc::ptx {

// Registers, parameters and symbols. A number leaves no trace.
using Operand = std::vector<std::string_view>;

// In "@%p1 ld.global.u32 %r1, [table+8];" the guard is %p1, the keyword is ld.global.u32, and the tokens follow that.
struct Statement {
  enum class Form { Open, Close, Label, Line, Directive, Instruction };  // A Line, such as a .loc, has no semicolon.

  Form form = Form::Instruction;
  std::string_view text;
  size_t depth = 0;  // Of the braces around it. A brace counts itself.
  std::optional<std::string_view> guard;
  std::string_view keyword;              // Up to any "::". Of a label, its name.
  std::vector<std::string_view> tokens;  // Without the semicolon.

  // Whether it is this instruction, with any qualifiers.
  [[nodiscard]] bool is(std::string_view kind) const {
    return form == Form::Instruction && keyword.substr(0, keyword.find('.')) == kind;
  }

  // The token that names a call's function or holds its pointer. Nothing if it is no call.
  [[nodiscard]] std::optional<std::string_view> callee() const;
};

// Reads from an opening brace to the one that closes it. Throws FormatError.
void for_each_statement(Lexer& lexer, const std::function<void(const Statement&)>& visit);

std::vector<Statement> split_body(std::string_view body);

// Inline PTX may declare a constant, or a register with the name of a variable, which holds until its block ends. This
// gives the declaration of each such name among the instructions' tokens, by where the token starts.
std::unordered_map<const char*, const Statement*> local_declarations(std::span<const Statement> statements);

struct Instruction {
  explicit Instruction(const Statement& statement);

  std::string_view opcode;
  std::vector<Operand> operands;  // A call has its results, its callee and its arguments, even where it has none.

  [[nodiscard]] std::string_view kind() const { return opcode.substr(0, opcode.find('.')); }

  // The operands after its result, without the predicate that selp and setp may have as a third.
  [[nodiscard]] std::span<const Operand> sources() const {
    return std::span(operands).subspan(1, std::min<size_t>(operands.size() - 1, 2));
  }
};

struct Occurrence {
  size_t instruction;
  size_t operand;
};

// A body's instructions, with an index of where each name stands.
class Instructions {
 public:
  explicit Instructions(std::string_view body);

  [[nodiscard]] std::span<const Instruction> all() const { return instructions_; }
  [[nodiscard]] std::span<const Occurrence> occurrences(std::string_view name) const;

 private:
  std::vector<Instruction> instructions_;
  std::unordered_map<std::string_view, std::vector<Occurrence>> occurrences_;
};

}  // namespace autordc::ptx
