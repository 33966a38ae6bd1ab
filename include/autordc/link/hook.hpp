// The link pass: autordc as the linker that a host compiler finds through -B or COMPILER_PATH.
#pragma once

#include "autordc/support/text.hpp"

namespace autordc {

// `name` is one of linker_names(). Returns the exit status.
int act_as_linker(const std::string& name, const Strings& arguments);

}  // namespace autordc
