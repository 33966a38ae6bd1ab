// Stands in for nvcc: compiles each source, and sends the link through the hook.
#pragma once

#include "autordc/support/text.hpp"
#include "autordc/toolkit/context.hpp"

namespace autordc {

// Returns the exit status, unless it has become nvcc.
int act_as_nvcc(const Context& context, const Strings& arguments);

}  // namespace autordc
