// Makes one module's device code, and packs it into a fatbin.
//
//     for each target   the best candidate of each group of kernels, linked   chooser.hpp
//     meanwhile         PTX for GPUs newer than the machine code              driver_code.hpp
//     at the end        fatbinary
//
// The whole result is cached, and so are each part's PTX and machine code, so an edit repeats only what it has changed.
#pragma once

#include "autordc/codegen/job.hpp"

namespace autordc::codegen {

// A digest of all that shapes the code.
std::string module_key(const ModuleJob& job);

// From the cache, if it has it. Throws DeviceLinkError.
ModuleCode make_module_code(const ModuleJob& job);

// The fatbins that the driver links if the GPU has no code in `code.fatbin`.
std::vector<std::string_view> parts_for_driver(const ModuleJob& job, const ModuleCode& code);

}  // namespace autordc::codegen
