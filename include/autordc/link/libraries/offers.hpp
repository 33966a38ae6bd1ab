// What a shared library would lend if nothing stood in the way.
//
// It offers a function whose host symbol it exports. CUDA 13 hides every shadow, so it offers each external variable,
// unless a version script exports neither that nor any device function. By default the symbol must also be meant for
// others, and its file must ship PTX anyway: a library that keeps its code to itself gives none away.
#pragma once

#include "autordc/link/context.hpp"

namespace autordc {

// In the units' code. Until a unit has its twin, they are a forecast from its own summary.
std::vector<plan::Place> find_offers(LinkContext& context);

// Whether a borrower's copy of this variable may have to be the library's. That is not so of the tables that the
// toolkit's headers put into each file, and a large one of the user's that is only read passes for those.
bool is_shared_copy(const plan::Unit& unit, const DeviceSymbol& variable);

bool may_be_given_away(const LinkContext& context, const plan::Unit& unit);

}  // namespace autordc
