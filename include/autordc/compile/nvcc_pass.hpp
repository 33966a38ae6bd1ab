// Stands in for nvcc: compiles each source, and sends the link through the hook.
#pragma once

#include "autordc/support/text.hpp"

namespace autordc {

// Returns the exit status, unless it has become nvcc.
int act_as_nvcc(const Strings& arguments);

}  // namespace autordc
