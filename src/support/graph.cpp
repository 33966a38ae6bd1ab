#include "autordc/support/graph.hpp"

#include <algorithm>

namespace autordc {
namespace {

// Adds the unseen nodes that `start` leads to, each after its successors. A chain of calls may be deeper than the
// stack.
void add_in_post_order(const Edges& edges, size_t start, std::vector<bool>& seen, std::vector<size_t>& order) {
  struct Visit {
    size_t node;
    size_t edges_followed;
  };

  if (seen[start]) return;
  seen[start] = true;
  std::vector<Visit> path{{start, 0}};
  while (!path.empty()) {
    Visit& visit = path.back();
    if (visit.edges_followed == edges[visit.node].size()) {
      order.push_back(visit.node);
      path.pop_back();
      continue;
    }

    const size_t next = edges[visit.node][visit.edges_followed++];
    if (!seen[next]) path.push_back({next, 0});
    seen[next] = true;
  }
}

}  // namespace

// Kosaraju's algorithm.
std::vector<std::vector<size_t>> strong_components(const Edges& edges) {
  Edges reversed(edges.size());
  for (size_t node = 0; node < edges.size(); ++node) {
    for (const size_t next : edges[node]) reversed[next].push_back(node);
  }

  std::vector<bool> seen(edges.size());
  std::vector<size_t> order;
  for (size_t node = 0; node < edges.size(); ++node) add_in_post_order(reversed, node, seen, order);
  std::ranges::reverse(order);

  seen.assign(edges.size(), false);
  std::vector<std::vector<size_t>> components;
  for (const size_t node : order) {
    if (!seen[node]) add_in_post_order(edges, node, seen, components.emplace_back());
  }
  return components;
}

}  // namespace autordc
