// Finds the faults of a project's own -dlink that the linker accepts, and that make every launch fail.
#pragma once

#include "autordc/link/context.hpp"

namespace autordc {

// Prints an error for each, and is then true. It passes over the device links that a module has taken over, so it
// follows register_modules().
bool report_broken_device_links(const LinkContext& context);

}  // namespace autordc
