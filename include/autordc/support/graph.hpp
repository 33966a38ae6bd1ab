// Walks over directed graphs.
#pragma once

#include <cstddef>
#include <set>
#include <vector>

namespace autordc {

// For each node, the nodes that it leads to.
using Edges = std::vector<std::vector<size_t>>;

// These nodes, and all that they lead to. `successors` is called once for each, and gives a range of nodes.
template <class Node, class Successors>
std::set<Node> reachable(std::vector<Node> pending, const Successors& successors) {
  std::set<Node> reached;
  while (!pending.empty()) {
    const Node node = std::move(pending.back());
    pending.pop_back();
    if (!reached.insert(node).second) continue;
    for (const auto& next : successors(node)) pending.push_back(next);
  }
  return reached;
}

// The sets of nodes that can all reach each other. Each set comes after those that it leads to.
std::vector<std::vector<size_t>> strong_components(const Edges& edges);

}  // namespace autordc
