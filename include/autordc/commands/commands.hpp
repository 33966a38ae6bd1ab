// autordc's own commands. Each takes the words after its name, and returns the exit status.
#pragma once

#include "autordc/support/text.hpp"

namespace autordc::commands {

int run_build(const Strings& arguments);
int fingerprint(const Strings& arguments);
int link_flags(const Strings& arguments);
int explain(const Strings& arguments);
int seal(const Strings& arguments);
int doctor(const Strings& arguments);
int manage_cache(const Strings& arguments);
int help(const Strings& arguments);
int show_version(const Strings& arguments);

}  // namespace autordc::commands
