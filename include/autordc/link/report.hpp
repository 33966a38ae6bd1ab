// What the link pass tells the user and the log.
#pragma once

#include "autordc/link/context.hpp"

namespace autordc {

// Logs each decision, and warns of what keeps nvcc's doubtful meaning.
void report_plan(const LinkContext& context);

// Reports what refusals.hpp finds. True if there is anything.
bool report_refusals(const LinkContext& context);

// Reports the modules that have no code. True if there are any.
bool report_device_failures(const LinkContext& context);

void report_host_failure(const LinkContext& context, const RealLinker& linker, std::string_view errors);

}  // namespace autordc
