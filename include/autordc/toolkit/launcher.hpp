// A program such as sccache, which is put in front of single tools.
#pragma once

#include "autordc/support/settings.hpp"
#include "autordc/toolkit/steps.hpp"

namespace autordc {

// As the first word of a command. No words without AUTORDC_LAUNCHER.
Strings find_launcher(const Settings& settings);

// `shell`, which runs `step`, behind the launcher if there is one and the step is of a kind that sccache knows.
std::string with_launcher(const Strings& launcher, const Step& step, const std::string& shell);

}  // namespace autordc
