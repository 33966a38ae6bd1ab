// Decides what a shared library lends, at its own link.
//
//     offers.hpp       what it exports and means for others
//     lent_graph.hpp   all that those lead to, and what stands in the way
//     stamps.hpp       the symbols by which a borrower notices a change
//     lent_code.cpp    what it stores of that
//     glue.hpp         the object that holds the result
//
// What cannot be lent is left out, with all that leads to it, and the link succeeds.
#pragma once

#include "autordc/link/context.hpp"

namespace autordc {

// Fills in `context.lent`. True if it has first had to change the facts, so that the plan is out of date. It may also
// add to the plan's wanted twins, and is then to be called again.
bool plan_lending(LinkContext& context);

// These two take back what lending has asked of the library's own code, where that cannot be had. True if they did.
bool give_up_numbers(LinkContext& context);
bool give_up_lending(LinkContext& context, const BuiltModule& failed);

void report_lending(const LinkContext& context);

}  // namespace autordc
