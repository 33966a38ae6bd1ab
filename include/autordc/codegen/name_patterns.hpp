// The arguments of nvlink's --kernels-used and --variables-used.
#pragma once

#include "autordc/support/text.hpp"

namespace autordc::codegen {

// nvlink keeps each symbol whose name holds one of the patterns, and tries every pattern on every symbol. A pattern for
// each kernel would make that quadratic.
constexpr size_t kMostPatterns = 128;

// At least one pattern and at most `most`, of which each wanted name starts with one. They match as few of the unwanted
// names as that allows.
Strings name_patterns(Strings wanted, Strings unwanted, size_t most = kMostPatterns);

}  // namespace autordc::codegen
