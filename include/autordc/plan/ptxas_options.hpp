// What a file's ptxas options mean for code that is assembled with another file's.
#pragma once

#include "autordc/record/code_options.hpp"

namespace autordc::plan {

struct PtxasOptions {
  explicit PtxasOptions(const CodeOptions& options);

  // Each option is one string here, with a space before a value that was a word of its own.
  Strings shaping;  // Sorted. They change what every function does, or how it is compiled.
  size_t register_cap = 0;
};

// Whether a function that was compiled with `lender` keeps its meaning in code that is assembled with `borrower`.
// A register cap is for the lender's own kernels.
bool may_be_assembled_with(const PtxasOptions& lender, const PtxasOptions& borrower);

// Whether this cap on registers is below any that the options have.
bool lowers_register_cap(const Strings& options, size_t cap);

// The ptxas options without the one that -fmad=false adds. The PTX of such a file forbids fusing by itself.
Strings without_fusing_ban(const CodeOptions& options);

}  // namespace autordc::plan
