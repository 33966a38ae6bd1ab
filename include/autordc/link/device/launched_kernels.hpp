// Tells the kernels that something in a link refers to from those that nothing does.
#pragma once

#include <unordered_set>

#include "autordc/link/context.hpp"

namespace autordc {

class LaunchedKernels {
 public:
  explicit LaunchedKernels(const LinkContext& context);

  // The unit's kernels that nothing refers to, sorted. A whole-program file's host code does not tell which it
  // launches, so it has none.
  [[nodiscard]] Strings idle_kernels_of(size_t unit) const;

 private:
  [[nodiscard]] bool is_named(const std::string& kernel) const;

  const LinkContext& context_;
  Strings patterns_;  // Relocatable objects list these for the kernels that their host code names. Sorted.
  std::unordered_set<std::string_view> referred_;
};

}  // namespace autordc
