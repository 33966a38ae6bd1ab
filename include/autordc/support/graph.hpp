// The cycles of a directed graph.
#pragma once

#include <cstddef>
#include <vector>

namespace autordc {

// For each node, the nodes that it leads to.
using Edges = std::vector<std::vector<size_t>>;

// The sets of nodes that can all reach each other. Each set comes after those that it leads to.
std::vector<std::vector<size_t>> strong_components(const Edges& edges);

}  // namespace autordc
