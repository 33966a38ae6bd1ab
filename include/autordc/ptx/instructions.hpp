// The instructions of one function of PTX, with the names in their operands.
#pragma once

#include <algorithm>
#include <span>
#include <string_view>
#include <unordered_map>
#include <vector>

namespace autordc::ptx {

// Registers, parameters and symbols. A number leaves no trace.
using Operand = std::vector<std::string_view>;

struct Instruction {
  std::string_view opcode;          // With its qualifiers, such as "ld.param.u64".
  std::vector<Operand> operands{};  // A call has its results, its callee and its arguments, even where it has none.

  [[nodiscard]] std::string_view kind() const { return opcode.substr(0, opcode.find('.')); }

  // The operands after its result, without the predicate that selp and setp may have as a third.
  [[nodiscard]] std::span<const Operand> sources() const {
    return std::span(operands).subspan(1, std::min<size_t>(operands.size() - 1, 2));
  }
};

// Where a name stands.
struct Occurrence {
  size_t instruction;
  size_t operand;
};

// It holds views of the function's body.
class Instructions {
 public:
  explicit Instructions(std::string_view body);

  [[nodiscard]] std::span<const Instruction> all() const { return instructions_; }
  [[nodiscard]] std::span<const Occurrence> occurrences(std::string_view name) const;

 private:
  void add(Instruction instruction);

  std::vector<Instruction> instructions_;
  std::unordered_map<std::string_view, std::vector<Occurrence>> occurrences_;
};

}  // namespace autordc::ptx
