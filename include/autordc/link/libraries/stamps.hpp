// Names the stamps of what a shared library lends, so that no borrower runs a stale copy.
//
// A stamp is a symbol that the library exports and its borrowers refer to. Its name has a digest of all the code that
// the lent symbol leads to, and of its variables' names and sizes. If any of that changes, the loader misses the stamp,
// and stops the program with its name:
//
//     undefined symbol: autordc_library_changed__relink_for__Z6scaledf_1f0c3a9be2d47c05
//
// The digest leaves out what a borrower has not copied: other functions, line numbers, and a variable's first value.
#pragma once

#include "autordc/link/libraries/lent_graph.hpp"

namespace autordc {

// What only a file's PTX tells of one of its symbols.
struct PtxFacts {
  std::string digest;  // Of its own text, for all architectures.
  std::string prototype;
  Strings addresses_taken;  // The functions that it names other than in a call.
  bool is_managed = false;
};

// Null if no PTX has the symbol. Its unit must have a record in the graph.
const PtxFacts* ptx_facts_of(LentGraph& graph, plan::Place place);

// One for each node that has no obstacle. `library` is the name of the one that is being linked.
Strings name_stamps(LentGraph& graph, std::string_view library);

}  // namespace autordc
