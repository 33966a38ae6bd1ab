// Asks the real linker which archive members it takes.
//
// The four linkers differ in order, repeats, groups, --as-needed, --wrap, scripts and more, and a member that we
// prepare but the linker leaves out, or the reverse, spoils the link. So the user's own line is run as a trial, with
// --trace-symbol on one definition from each member of the archives that hold device code. All four then print
//
//   libgpu.a(caller.o): definition of run_caller
//
// for the members that they take. (--trace would not do: mold lists every member, and two members may have one name.)
// The trial is made to fail as soon as the symbols are resolved, before host LTO and before any output is written.
#pragma once

#include "autordc/link/context.hpp"

namespace autordc {

// The trial takes `predefined` to be defined. Nothing if the linker stopped early, or prints no such lines.
std::optional<LinkerChoice> ask_linker(const LinkContext& context, const Strings& predefined);

}  // namespace autordc
