// The link pass: autordc as the linker that a host compiler finds through -B or COMPILER_PATH.
#pragma once

#include "autordc/support/text.hpp"
#include "autordc/toolkit/context.hpp"

namespace autordc {

// `name` is one of linker_names(). Returns the exit status.
int act_as_linker(const Context& context, const std::string& name, const Strings& arguments);

}  // namespace autordc
