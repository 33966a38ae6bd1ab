// Makes units of the files that a link's shared libraries lend.
//
// A library's file is a lender like any other, so the planner copies its functions into the pieces that call them. Its
// variables stay in the library, and pieces read their addresses from a table (ptx/library_variables.hpp).
//
// A twin holds all of its file, also what the library hides. That must neither serve another file's import nor give way
// to another file's definition, so it gets another name if anything else in the link has its own.
#pragma once

#include "autordc/link/context.hpp"

namespace autordc {

// Whether a link with no device code of its own must be planned all the same.
bool may_name_lent_variables(LinkInputs& inputs);

// Adds the units of one shared library, if it lends anything. A file that two libraries pass on becomes one unit.
void read_library(LinkContext& context, size_t object);

// The names depend on the other units' symbols, so this comes before each plan.
void keep_library_names_apart(LinkContext& context);

// Null unless the place is in a library that lends it.
const LentSymbol* lent_symbol(const LinkContext& context, plan::Place place);

// As its library stored it, before this link changed any name.
const DeviceSymbol& stored_symbol(const Lending& lending, const LentSymbol& lent);

// Without what a link adds, and without a private name's module ID, which changes with its file's path and text.
std::string name_as_written(std::string_view name);

// Those of the link's shared libraries, in their order.
std::vector<plan::Place> exported_variables(const LinkContext& context);

// All that the link's modules and host code have of shared libraries.
struct Borrowed {
  std::vector<plan::Place> symbols;         // Sorted.
  std::vector<plan::Place> wanted_shadows;  // Variables whose shadows some object lacks. The link defines those.
};

Borrowed find_borrowed(const LinkContext& context);
}  // namespace autordc
