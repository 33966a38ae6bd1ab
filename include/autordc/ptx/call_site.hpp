// One call in a function's body, with the block of statements that passes its arguments and takes its result.
#pragma once

#include "autordc/ptx/body.hpp"

namespace autordc::ptx {

// The alignments in a signature or a prototype, which must agree between a call and its function.
Strings alignments_in(std::string_view text);

// The compiler writes each call as a block:
//
//     { .param .b32 param0;  st.param.b32 [param0], %r1;  .param .b32 retval0;
//       prototype_0: .callprototype (.param .b32 _) _ (.param .b32 _);
//       call (retval0), %rd1, (param0), prototype_0;  ld.param.b32 %r2, [retval0]; }
//
// PTX allows no branch between the stores of the arguments and the call. So to choose between several functions, the
// whole block is repeated for each.
class CallBlock {
 public:
  // Nothing if the block cannot be repeated.
  static std::optional<CallBlock> around(std::span<const Statement> statements, size_t call);

  // The place of its opening brace among the statements.
  [[nodiscard]] size_t first() const { return first_; }
  [[nodiscard]] std::string_view text() const {
    return {statements_[first_].text.begin(), statements_[last_].text.end()};
  }
  [[nodiscard]] std::string_view pointer() const { return *statements_[call_].callee(); }

  // The instructions that must come before any test of the pointer, as the compiler may load it among the arguments.
  [[nodiscard]] std::string prologue() const;

  // The rest, with the call made by this name, or through the pointer in this register.
  [[nodiscard]] std::string calling(std::string_view function) const;
  [[nodiscard]] std::string calling_through(std::string_view other_pointer) const;

 private:
  CallBlock(std::span<const Statement> statements, size_t call) : statements_(statements), call_(call) {}

  [[nodiscard]] std::string rest_with(std::string_view call, bool keeps_prototype) const;
  [[nodiscard]] bool find_braces();
  [[nodiscard]] bool find_prologue();

  std::span<const Statement> statements_;
  size_t call_;
  size_t first_ = 0;
  size_t last_ = 0;
  std::vector<size_t> prologue_;
};

struct PointerCall {
  std::string prototype{};  // As Symbol has it. A call that names none has no block.
  Strings alignments{};
  std::optional<CallBlock> block{};
};

// The calls among `statements` whose callee is a register.
std::vector<PointerCall> pointer_calls(std::span<const Statement> statements);

}  // namespace autordc::ptx
