// What a shared library stores so that other links can borrow its device code. docs/lending.md describes the format.
// As with a record, a `fields` list may grow at its end, and any other change needs a new version.
#pragma once

#include "autordc/record/record.hpp"

namespace autordc {

// It is loaded, since only such a section survives every strip.
constexpr std::string_view kLendingSection = ".autordc.lent";
constexpr uint32_t kLendingVersion = 1;

// A name that a link has changed in a file's summary, and not in its code.
struct ChangedName {
  std::string in_code;
  std::string in_module;

  static auto fields(auto& self) { return std::tie(self.in_code, self.in_module); }
};

struct LentFile {
  std::string library;  // Where its variables are: this one, or one that it has borrowed from.
  bool numbers_functions = false;
  bool may_need_rdc_macro = false;
  std::vector<ChangedName> changed_names{};

  // Its twin is the code. Its own summary has only the copies that the library's kernels and host code use.
  Record record{};

  static auto fields(auto& self) {
    return std::tie(self.library, self.numbers_functions, self.may_need_rdc_macro, self.changed_names);
  }
};

struct LentSymbol {
  uint64_t file = 0;
  uint32_t symbol = 0;  // In that file's twin.

  // The library exports this symbol, whose name changes with all that a borrower has copied or counted on.
  std::string stamp;
  bool is_exported = false;                // A borrower may name it.
  std::optional<std::string> prototype{};  // If a pointer may mean this function.
  bool is_managed = false;
  bool has_exported_shadow = false;  // As -dc leaves it before CUDA 13. Any other host symbol of its name is not it.

  static auto fields(auto& self) {
    return std::tie(self.file, self.symbol, self.stamp, self.is_exported, self.prototype, self.is_managed,
                    self.has_exported_shadow);
  }
};

// What one library's own kernels do with pointers.
struct LibraryPointers {
  std::string library;
  bool numbers_functions = false;  // See ptx/numbered_functions.hpp.
  PointerFacts facts{};

  static auto fields(auto& self) { return std::tie(self.library, self.numbers_functions, self.facts); }
};

struct Lending {
  std::vector<LentFile> files;
  std::vector<LentSymbol> symbols;
  std::vector<LibraryPointers> pointers;

  static auto fields(auto& self) { return std::tie(self.files, self.symbols, self.pointers); }
};

std::string encode_lending(const Lending& lending);

// The twins are views of `section`. Throws FormatError.
Lending decode_lending(std::string_view section);

}  // namespace autordc
