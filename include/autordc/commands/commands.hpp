// autordc's own commands. Each takes the words after its name, and returns the exit status.
#pragma once

#include "autordc/toolkit/context.hpp"

namespace autordc::commands {

int run_build(const Context& context, const Strings& arguments);
int fingerprint(const Context& context, const Strings& arguments);
int link_flags(const Context& context, const Strings& arguments);
int launch(const Context& context, const Strings& arguments);
int explain(const Context& context, const Strings& arguments);
int tune_program(const Context& context, const Strings& arguments);
int seal(const Context& context, const Strings& arguments);
int doctor(const Context& context, const Strings& arguments);
int manage_cache(const Context& context, const Strings& arguments);
int help(const Context& context, const Strings& arguments);
int show_version(const Context& context, const Strings& arguments);

}  // namespace autordc::commands
