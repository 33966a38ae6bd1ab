// Makes one module's device code: its pieces side by side, then their link, then the fatbin.
#pragma once

#include "autordc/codegen/job.hpp"

namespace autordc::codegen {

// From the cache, if it has it. Throws DeviceLinkError.
ModuleCode make_module_code(const ModuleJob& job);

// The fatbins that the driver links if the GPU has no code in `code.fatbin`.
std::vector<std::string_view> parts_for_driver(const ModuleJob& job, const ModuleCode& code);

}  // namespace autordc::codegen
