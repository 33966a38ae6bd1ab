// Sets of numbers that can be merged. At first each number is a set of its own.
#pragma once

#include <boost/pending/disjoint_sets.hpp>
#include <vector>

namespace autordc::plan {

class DisjointSets {
 public:
  explicit DisjointSets(size_t count) : sets_(count) {}

  // The member that stands for the item's set. Which one that is means nothing, and any join may change it.
  size_t root(size_t item) { return sets_.find_set(item); }
  bool are_joined(size_t one, size_t other) { return root(one) == root(other); }

  void join(size_t one, size_t other) { sets_.union_set(one, other); }
  void join_all(const std::vector<size_t>& items) {
    for (const size_t item : items) join(item, items[0]);
  }

 private:
  boost::disjoint_sets_with_storage<> sets_;
};

}  // namespace autordc::plan
