#include "autordc/ptx/parameters.hpp"

#include "autordc/support/graph.hpp"

namespace autordc::ptx {
namespace {

// Follows each parameter's name through all instructions but those that use it up, and looks for a store.
bool leaks_offset(const Definition& kernel) {
  const Instructions body(kernel.body);
  bool is_stored = false;
  reachable(parameters_of(kernel.signature, kernel.name), [&](std::string_view offset) {
    Operand results;
    for (const Occurrence& use : body.occurrences(offset)) {
      const Instruction& instruction = body.all()[use.instruction];
      const bool uses_it_up = starts_with_any(instruction.opcode, {"ld.", "cvta.param", "setp."});
      if (instruction.kind() == "st") {
        is_stored = true;
      } else if (use.operand > 0 && !uses_it_up && instruction.operands[0].size() == 1) {
        results.push_back(instruction.operands[0][0]);
      }
    }
    return results;
  });
  return is_stored;
}

}  // namespace

Strings kernels_that_leak_offsets(const Program& program) {
  Strings kernels;
  for (const Definition& definition : program.definitions) {
    const bool makes_calls = !definition.callees.empty() || definition.calls_through_pointers;
    if (definition.kind == Kind::Kernel && makes_calls && leaks_offset(definition)) kernels.push_back(definition.name);
  }
  return kernels;
}

}  // namespace autordc::ptx
