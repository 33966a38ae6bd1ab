// Gives __CUDACC_RDC__ to the files that turn out to need it.
//
// A header may say `#ifdef __CUDACC_RDC__ extern #else static #endif __constant__ State state;`. The user did not ask
// for rdc, so no file sees the macro when it is compiled, and all agree. But if the library behind that header was
// built with -dc, it sets the one extern variable, and the static copies stay zero. Only the link can see that. It then
// takes, in the file's place, the object that the file gives with the macro: host code may depend on it too. An
// importer carries that object, and a whole-program file is compiled again from its recipe.
#pragma once

#include "autordc/link/context.hpp"

namespace autordc {

// True if it has replaced an object, after which the plan is out of date.
bool give_rdc_macro_where_needed(LinkContext& context);

// The same for the variables that a shared library lends.
bool give_rdc_macro_for_lending(LinkContext& context);

}  // namespace autordc
