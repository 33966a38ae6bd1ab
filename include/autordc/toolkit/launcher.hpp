// A program such as sccache, which is put in front of single tools.
#pragma once

#include "autordc/support/text.hpp"

namespace autordc {

// The program that AUTORDC_LAUNCHER names, as the first word of a command. No words without that setting.
const Strings& launcher();

}  // namespace autordc
