// Prepares importers for nvcc's own device link.
//
// An importer's PTX is a draft that has missed the optimiser's last passes, since autordc's link works from its IR.
// nvcc's device link would assemble the draft as it is, and the code could be slower. So it gets copies with finished
// PTX.
#pragma once

#include "autordc/options/nvcc_command.hpp"
#include "autordc/toolkit/context.hpp"

namespace autordc {

// `command` with copies, whose PTX is optimised to the end, in place of the objects and archives that hold a draft.
NvccCommand with_finished_inputs(const Context& context, NvccCommand command);

}  // namespace autordc
