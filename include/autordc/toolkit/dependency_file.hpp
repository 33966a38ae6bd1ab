// The dependency file of -MD and -MMD, which nvcc makes from the line markers of the preprocessed texts.
#pragma once

#include "autordc/options/nvcc_command.hpp"

namespace autordc {

// Byte for byte nvcc's. `command` names the target, and `texts` are in nvcc's order.
std::string dependency_file(const NvccCommand& command, const std::vector<fs::path>& texts);

}  // namespace autordc
