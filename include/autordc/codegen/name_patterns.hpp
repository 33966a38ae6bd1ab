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

// The kernels and variables that nvlink is to keep. If none is unwanted, it is told nothing, and keeps all.
struct Selection {
  struct Names {
    Strings kernels{};
    Strings variables{};

    Strings& of(bool is_kernel) { return is_kernel ? kernels : variables; }
  };

  Names wanted{};
  Names unwanted{};
  size_t most_kernel_patterns = kMostPatterns;

  [[nodiscard]] std::string options() const;
};

}  // namespace autordc::codegen
