// Finds the kernels and variables that only another object's host code needs. They need a name, and no rdc.
#pragma once

#include "autordc/link/context.hpp"

namespace autordc {

std::vector<Export> find_exports(const LinkContext& context);

}  // namespace autordc
