// Reads what a PTX text defines, declares and refers to.
//
// This is no full parser. It takes the top-level statements apart, and in a function's body it looks only for calls,
// for the loops around them, and for the names of other symbols. PTX declares each name before its use, so one pass is
// enough.
#pragma once

#include "autordc/ptx/body.hpp"

namespace autordc::ptx {

enum class Kind { Function, Kernel, Global, Constant, Shared };
enum class Linkage { Private, Weak, Visible, Extern };

struct Call {
  std::optional<uint32_t> callee;  // Nothing for a call through a pointer.
  unsigned loop_depth = 0;
  std::string prototype{};  // Of a call through a pointer.
};

struct Symbol {
  std::string_view name;
  Kind kind = Kind::Function;
  Linkage linkage = Linkage::Private;
  size_t offset = 0;               // Of the statement that last declared it.
  uint64_t bytes = 0;              // Of a variable, or of a function's text.
  std::string prototype;           // Of a function: the sizes of its result and parameters.
  std::vector<uint32_t> mentions;  // Symbols that it names other than by calling them.
  std::vector<Call> calls;
  Strings called_prototypes;    // Of its calls through pointers.
  uint32_t alignment = 0;       // Of a variable.
  bool declares_state = false;  // Inline PTX in the function declares a variable that outlasts a call.

  // Its text, without its linkage. A function's signature ends with its parameters, and a variable's with its size.
  std::string_view signature;
  std::string_view directives;  // Of a function, such as launch bounds.
  std::string_view body;        // A function's braces, or a variable's "= ...". Empty if there is none.

  [[nodiscard]] bool is_code() const { return kind == Kind::Function || kind == Kind::Kernel; }

  // Its mentions, and then the callee of each call that has one.
  [[nodiscard]] std::vector<uint32_t> uses() const {
    std::vector<uint32_t> used = mentions;
    for (const Call& call : calls) {
      if (call.callee) used.push_back(*call.callee);
    }
    return used;
  }

  // An extern shared array of no size stands for the launch's dynamic shared memory.
  [[nodiscard]] bool is_dynamic_shared() const {
    return kind == Kind::Shared && linkage == Linkage::Extern && bytes == 0;
  }
};

struct Statements {
  std::vector<Symbol> symbols;
  std::vector<std::string_view> others;  // Such as .version, .file and whole sections.
};

// The results are views of `text`. Throws FormatError if it is not PTX.
Statements parse_statements(std::string_view text);
inline std::vector<Symbol> parse(std::string_view text) { return parse_statements(text).symbols; }

// Of a .callprototype, in the form that a Symbol has.
std::string prototype_of(const Statement& directive);

Operand parameters_of(std::string_view signature, std::string_view function);

// The paths in its line information. This is much quicker than parsing it.
std::vector<std::string_view> source_files(std::string_view text);

// Such as ".extern". Private has none.
std::string_view keyword_of(Linkage linkage);

// `text`, in which each symbol of `names` that has the keyword of `from` gets that of `to`. `from` must not be Private.
std::string with_linkage(std::string text, const Strings& names, Linkage from, Linkage to);

}  // namespace autordc::ptx
