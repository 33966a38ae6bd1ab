// An importer's PTX is a draft, as autordc's link works from its IR. nvcc's own device link would assemble the draft.
#pragma once

#include "autordc/options/nvcc_command.hpp"
#include "autordc/toolkit/context.hpp"

namespace autordc {

// `command` with copies, whose PTX is optimised to the end, in place of the objects and archives that hold a draft.
NvccCommand with_finished_inputs(const Context& context, NvccCommand command);

}  // namespace autordc
