// A program such as sccache, which is put in front of single tools.
#pragma once

#include "autordc/toolkit/steps.hpp"

namespace autordc {

// The program that AUTORDC_LAUNCHER names, as the first word of a command. No words without that setting.
const Strings& launcher();

// `shell`, which runs `step`, behind the launcher if there is one and the step is of a kind that sccache knows.
std::string with_launcher(const Step& step, const std::string& shell);

}  // namespace autordc
