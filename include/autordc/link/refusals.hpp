// What would make a program wrong, and cannot be mended by a join. The link fails for each, and `explain` lists them.
#pragma once

#include "autordc/link/context.hpp"

namespace autordc {

struct Refusal {
  enum class Kind { NoTwin, PrivateCopy, Conflict };

  Kind kind;
  std::vector<size_t> units;
  std::string_view symbol;
  std::string text;  // The problem, then lines of evidence, and the fix.
};

// Those that the plan and its modules show.
std::vector<Refusal> find_refusals(const LinkContext& context);

// An object or a shared library whose device code defines the variable, is linked already, and has no record.
std::optional<size_t> find_finished_owner(const LinkContext& context, std::string_view variable);

}  // namespace autordc
