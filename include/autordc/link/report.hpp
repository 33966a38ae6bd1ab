// What the link pass tells the user and the log.
#pragma once

#include "autordc/link/island.hpp"

namespace autordc {

// Logs each decision, and warns of what keeps nvcc's doubtful meaning.
void report_plan(const Analysis& analysis);

// Reports the needed files that have no twin. True if there are any.
bool report_obstacles(const Analysis& analysis);

void warn_of_dropped_join(const IslandJob& job, std::string_view errors);
void report_device_failure(const Analysis& analysis, const IslandJob& job, const std::string& errors);
void report_host_failure(const Analysis& analysis, std::string_view errors);

std::string_view mode_name(plan::Mode mode);

}  // namespace autordc
