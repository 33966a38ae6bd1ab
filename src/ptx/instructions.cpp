#include "autordc/ptx/instructions.hpp"

#include "autordc/ptx/lexer.hpp"

namespace autordc::ptx {
namespace {

constexpr size_t kCallOperands = 3;

// Reads up to the semicolon. A comma between brackets of any kind parts no operands.
Instruction read_operands(std::string_view opcode, Lexer& lexer) {
  Instruction instruction{opcode, {{}}};
  const bool is_call = instruction.kind() == "call";
  if (is_call && !lexer.at_end() && !lexer.is_before('(')) instruction.operands.emplace_back();

  int depth = 0;
  for (std::string_view token = lexer.next(); token != ";"; token = lexer.next()) {
    if (contains("([{", token)) ++depth;
    if (contains(")]}", token)) --depth;
    if (token == "," && depth == 0) instruction.operands.emplace_back();
    const bool is_named = is_name(token) || token[0] == '%';
    if (is_named && !lexer.is_at_keyword()) instruction.operands.back().push_back(token);
  }
  if (is_call) instruction.operands.resize(kCallOperands);
  return instruction;
}

}  // namespace

Instructions::Instructions(std::string_view body) {
  for (Lexer lexer(body); !lexer.at_end();) {
    const std::string_view token = lexer.next();
    if (token == ".loc") {
      lexer.skip_line();
    } else if (lexer.is_at_keyword() && token != ";") {
      add(read_operands(token, lexer));
    }
  }
}

void Instructions::add(Instruction instruction) {
  const bool is_declaration = instruction.opcode.starts_with('.');
  if (is_declaration) return;

  for (size_t operand = 0; operand < instruction.operands.size(); ++operand) {
    for (const std::string_view name : instruction.operands[operand])
      occurrences_[name].push_back({instructions_.size(), operand});
  }
  instructions_.push_back(std::move(instruction));
}

std::span<const Occurrence> Instructions::occurrences(std::string_view name) const {
  const auto found = occurrences_.find(name);
  if (found == occurrences_.end()) return {};
  return found->second;
}

}  // namespace autordc::ptx
