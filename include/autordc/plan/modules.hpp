// Gathers an island's pieces into modules, and gives each shared kernel and variable one owner.
//
// The runtime loads each module apart from the others, and nothing in one can name anything in another. Small modules
// are better, as a module is linked again when any of its pieces changes, and has only 64 KB of constants. So pieces
// are kept apart unless one calls the other's code, both name the same kernel, variable or named constant, an address
// may pass between them, or the user made both relocatable. A piece with nothing in it goes with one that its file
// lends to.
//
// Within a module, one piece keeps the definition of each shared symbol, and the others declare it extern:
//
//     piece a  names total, and a.cu's count        total is extern     count is its own
//     piece f  names total, and f.cu's count        total is its own    count is its own, as count$file1
//
// Here a header defines `count` in both files. nvcc gives each file its own, so the module keeps both, and renames one.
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

// For each unit that any draft calls, `drafts` must have a piece that is not optimised.
std::vector<DeviceModule> gather_modules(const CodeGraph& graph, size_t island, std::vector<Draft> drafts);

}  // namespace autordc::plan
