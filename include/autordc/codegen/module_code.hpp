// Makes one module's device code: its pieces side by side, then their link, then the fatbin.
//
//     for each piece    PTX for each target                         piece_ptx.hpp
//     for each target   the places of the __constant__ variables    constant_bank.hpp
//     for each piece    machine code for each target                piece_code.hpp
//     for each target   nvlink, unless one piece is a whole program
//     meanwhile         PTX for GPUs newer than the machine code    driver_code.hpp
//     at the end        fatbinary
//
// The constants come between PTX and assembly because ptxas fixes their offsets, which depend on all the pieces. The
// whole result is cached, and so are each piece's PTX and machine code, so an edit repeats only what it has changed.
#pragma once

#include "autordc/codegen/job.hpp"

namespace autordc::codegen {

// From the cache, if it has it. Throws DeviceLinkError.
ModuleCode make_module_code(const ModuleJob& job);

// The fatbins that the driver links if the GPU has no code in `code.fatbin`.
std::vector<std::string_view> parts_for_driver(const ModuleJob& job, const ModuleCode& code);

}  // namespace autordc::codegen
