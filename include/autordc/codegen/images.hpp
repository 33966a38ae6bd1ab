// One file's relocatable device code, and which of its images serves which target.
//
// A module is built for one list of targets, but its files may each have been compiled for another. So
// for each target, each member must say which of its architectures is to supply the code.
//
// What can serve depends on what the member holds. A file of ours normally has PTX and IR and is assembled at the link,
// so it serves any GPU that its PTX can be assembled for. Machine code that exists already, as with -G or in someone
// else's object, serves only its own generation. With both files compiled for arch=compute_80,code=sm_80:
//
//     target   a.cu, assembled at the link   b.o, from nvcc -dc
//     sm_75    nothing                       nothing
//     sm_86    80                            80
//     sm_90    80                            nothing
//
// A member that was compiled for the very target uses that code. Otherwise the target's own architecture is best, and
// then the newest that can serve. A member with none is left out for that target, which fails the link only if its
// code is needed there.
#pragma once

#include "autordc/binary/fatbin.hpp"
#include "autordc/plan/pieces.hpp"
#include "autordc/ptx/program.hpp"

namespace autordc::codegen {

// The architecture whose code serves `target`, if any does.
std::optional<Architecture> architecture_for(const plan::Unit& member, const Target& target);
inline bool can_serve(const plan::Unit& member, const Target& target) {
  return architecture_for(member, target).has_value();
}

// The same among its images of LTO IR.
std::optional<Architecture> ir_architecture_for(const plan::Unit& member, const Target& target);

// PTX of this file, with the names and the linkage that the plan knows.
std::string as_planned(const plan::Unit& member, std::string ptx);

std::vector<fatbin::Image> images_of(const plan::Unit& member);
std::optional<fatbin::Image> image_of(const plan::Unit& member, fatbin::Kind kind, const Architecture& architecture);

// As with -dc -dlto and code=lto_90 alone.
bool has_only_ir(const plan::Unit& member);

bool has_debug_code(const plan::Unit& member);

// The targets of a member that has no record to list them, as its images show.
std::vector<Target> targets_in(const plan::Unit& member);

// What a module is built for. `asked` are the link line's targets.
std::vector<Target> module_targets(const plan::DeviceModule& module, const plan::Units& units,
                                   const std::vector<Target>& asked);

}  // namespace autordc::codegen
