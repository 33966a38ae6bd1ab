// What the link pass tells the user and the log.
#pragma once

#include "autordc/link/context.hpp"

namespace autordc {

// Logs each decision, and warns of what keeps nvcc's doubtful meaning.
void report_plan(const LinkContext& context);

// Reports the needed files that have no twin. True if there are any.
bool report_obstacles(const LinkContext& context);

// Reports the lent code that would read a variable that nothing has set. True if there is any.
bool report_stranded_variables(const LinkContext& context);
std::string describe_stranded(const LinkContext& context, const plan::StrandedVariable& variable);

void warn_of_dropped_join(const codegen::ModuleJob& job, std::string_view errors);

// Reports the modules that have no code. True if there are any.
bool report_device_failures(const LinkContext& context);

void report_host_failure(const LinkContext& context, std::string_view errors);

std::string_view mode_name(plan::Mode mode);

}  // namespace autordc
