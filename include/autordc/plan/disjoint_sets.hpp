// Sets of numbers that can be merged.
#pragma once

#include <cstddef>
#include <numeric>
#include <vector>

namespace autordc::plan {

class DisjointSets {
 public:
  explicit DisjointSets(size_t count) : parents_(count) { std::iota(parents_.begin(), parents_.end(), 0); }

  size_t root(size_t item) {
    while (parents_[item] != item) item = parents_[item] = parents_[parents_[item]];
    return item;
  }
  void join(size_t one, size_t other) { parents_[root(one)] = root(other); }
  void join_all(const std::vector<size_t>& items) {
    for (const size_t item : items) join(item, items[0]);
  }

 private:
  std::vector<size_t> parents_;
};

}  // namespace autordc::plan
