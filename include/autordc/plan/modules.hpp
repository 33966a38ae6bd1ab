// Gathers an island's pieces into modules, and gives each shared kernel and variable one owner.
#pragma once

#include "autordc/plan/code_graph.hpp"

namespace autordc::plan {

// A piece before its module is known.
struct Draft {
  Piece piece;
  std::vector<Place> code{};   // What is in it.
  std::vector<Place> state{};  // What it names that must exist once, its own included.
  std::vector<Place> calls{};  // What it needs of the pieces that are not optimised.
};

// `drafts` has one that is not optimised for each unit that any of them calls.
std::vector<DeviceModule> gather_modules(const Plan& plan, size_t island, const CodeGraph& graph,
                                         std::vector<Draft> drafts);

}  // namespace autordc::plan
