// Skims a preprocessed text for the device variables that it declares with external linkage.
#pragma once

#include <functional>
#include <optional>

#include "autordc/support/text.hpp"

namespace autordc {

struct VariableDeclaration {
  size_t offset = 0;   // In the text.
  std::string name{};  // With its namespaces.
  bool is_extern = false;
  bool has_initialiser = false;
  bool is_in_source = false;  // Not in a header.
};

// It passes over any declaration that is not plain, and over the files that `is_toolkits` names.
std::vector<VariableDeclaration> variable_declarations(std::string_view preprocessed,
                                                       const std::function<bool(std::string_view)>& is_toolkits);

// One that is both declared extern and defined. Whole-program mode makes a static definition of each of the two, so the
// host compiler is sure to refuse the file, after all other steps have run.
std::optional<std::string> redefined_variable(const std::vector<VariableDeclaration>& declarations);

}  // namespace autordc
