// Turns the graph of what a shared library lends into what it stores, and what its glue must define.
#pragma once

#include "autordc/link/libraries/stamps.hpp"

namespace autordc {

// Nodes of the graph.
struct LentRoots {
  std::set<size_t> exported;
  std::set<size_t> targets;        // The library's code takes their addresses.
  std::set<size_t> named_targets;  // Exported functions, whose addresses a borrower may take.

  // Sorted.
  [[nodiscard]] std::vector<size_t> reached(const LentGraph& graph) const;
};

// The unit must have a record in the graph.
const FilePtxFacts& ptx_facts_of(const LinkContext& context, LentGraph& graph, size_t index);

// Nothing for a function without PTX.
std::optional<std::string> prototype_of(const LinkContext& context, LentGraph& graph, plan::Place function);

// Fills in `context.lent`. No root may have an obstacle.
void describe_lent_code(LinkContext& context, LentGraph& graph, const LentRoots& roots);

}  // namespace autordc
