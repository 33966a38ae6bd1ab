// Finds calls that cross files with no symbol to show it. A function's address means nothing outside its module.
#pragma once

#include "autordc/plan/plan.hpp"

namespace autordc::plan {

struct PointerUser {
  size_t unit;
  const PointerFacts* facts;
  bool by_hand;
  bool has_rdc_meaning;
};

struct PointerMatches {
  std::vector<Edge> joins;
  std::vector<Suspect> suspects;
};

// Prototypes keep only sizes, and joining unrelated files can break a correct program. So files are joined only if
// one calls through a prototype that none of its own functions has, or if they share a polymorphic base class.
PointerMatches match_pointers(const std::vector<PointerUser>& users);

}  // namespace autordc::plan
