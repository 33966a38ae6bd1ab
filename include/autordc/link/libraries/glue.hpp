// The host object through which a link lends and borrows. Its fixed parts are in src/runtime.
//
//     it lends      the lending section, and a stamp for each symbol. That of a variable finds the variable
//     it borrows    a reference to each stamp that it counts on
//     a variable    the tables of addresses, and the wrappers of the runtime that fill them
//
// Both sides need the shadows of the variables in question. So in a copy of each object that registers one, the calls
// of __cudaRegisterVar and __cudaRegisterManagedVar are renamed to functions of this glue.
#pragma once

#include "autordc/link/context.hpp"
#include "autordc/link/host/object_copies.hpp"

namespace autordc {

// Its table, and the variables that it keeps for borrowers.
std::vector<AddedVariable> added_variables(const LinkContext& context, const plan::DeviceModule& module);

// Once the modules' objects have their copies. Nothing if the link neither lends nor borrows.
std::optional<LibraryGlue> make_library_glue(const LinkContext& context, ObjectCopies& copies);

}  // namespace autordc
