// A symbol's name, taken apart so that it can be compared with its near misses.
#pragma once

#include "autordc/support/text.hpp"

namespace autordc::advice {

struct Name {
  explicit Name(std::string_view symbol_name);

  // What every near miss has in its mangled name.
  [[nodiscard]] std::string search_key() const;

  [[nodiscard]] bool is_mangled() const { return symbol.starts_with("_Z"); }
  [[nodiscard]] bool is_function() const { return !parameters.empty(); }

  std::string symbol;
  std::string text;                // Demangled.
  Strings scope;                   // Without template arguments, and without unnamed namespaces.
  std::string base;                // Such as "length" or "operator+".
  std::string template_arguments;  // Of the scope and the base, one list after another.
  std::string parameters;          // With their parentheses and qualifiers.
  bool is_private = false;         // Static, or in an unnamed namespace.
};

// Whether `word` stands in a tool's output by itself, not as part of a longer name or of a path.
bool stands_in(std::string_view errors, std::string_view word);

// A linker's output, asked only which symbols it names, which is the same in every linker and language.
class LinkerErrors {
 public:
  explicit LinkerErrors(std::string_view errors);

  [[nodiscard]] bool names(std::string_view symbol) const;

  // Whether an address did not fit its relocation. Linkers then name its type, but for gold.
  [[nodiscard]] bool has_overflow() const;

  // Whether it blames this file for a relocation that needs -fPIC.
  [[nodiscard]] bool asks_for_pic(std::string_view file) const;

  [[nodiscard]] std::string_view text() const { return text_; }

 private:
  std::string text_;
  Strings pic_errors_;
};

}  // namespace autordc::advice
