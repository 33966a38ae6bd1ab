// What one file's kernels take by themselves, outside any module that autordc makes. Both throw Error.
#pragma once

#include "autordc/binary/cubin.hpp"
#include "autordc/codegen/images.hpp"
#include "autordc/toolkit/context.hpp"

namespace autordc::codegen {

// In the code that its object loads. None if that has nothing for the target.
std::vector<cubin::Kernel> whole_program_kernels(const Context& context, const plan::Unit& member,
                                                 const Target& target);

// In its relocatable code, which must need no other file's.
std::vector<cubin::Kernel> relocatable_kernels(const Context& context, const plan::Unit& member, const Target& target);

}  // namespace autordc::codegen
