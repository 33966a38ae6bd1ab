// Lets objects that were made with -dc take part in lending and borrowing.
//
// Such an object has no record, and a link normally takes its machine code as it is. But a library's variable and a
// numbered function must be written into the PTX. So the object gets a record that is made from its fatbin, and the
// device link that the user made of it, which knew of no library, gives way to a module.
#pragma once

#include "autordc/link/context.hpp"

namespace autordc {

// For a unit whose symbols have been read. Nothing if it holds only IR, or several files.
std::optional<Record> record_from_fatbin(const plan::Unit& unit);

// Whether the device link that holds the unit has kept this variable. nvlink drops what it sees no use for.
bool is_in_users_dlink(const LinkContext& context, const plan::Unit& unit, std::string_view variable);

// For all the units of that device link.
void replace_users_dlink(LinkContext& context, size_t dlink);

// With only PTX targets, nvcc leaves the link to the driver, and does not notice what a library must supply. It also
// takes libcudadevrt every time, whose registration in a program would displace a library's. False if there is none.
bool replace_dlink_left_to_driver(LinkContext& context);

// Gives records and modules to the units that the plan joins to a library's variables or numbers. True if the plan is
// then out of date.
bool prepare_by_hand_borrowers(LinkContext& context);

}  // namespace autordc
