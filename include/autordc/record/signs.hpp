// What the device front end's files show of a source before its host code is compiled.
#pragma once

#include "autordc/toolkit/transcript.hpp"

namespace autordc {

struct Signs {
  // It defines an external function or variable that none of its own kernels reaches.
  bool is_meant_for_others = false;

  // Some function of the user's, in use or not, leads to one of the stubs that stand in for the device runtime.
  bool has_runtime_stubs = false;

  // It has an external kernel that is not the toolkit's. Many files have some of Thrust's.
  bool has_own_kernels = false;
};

Signs read_signs(const Transcript& transcript);

// Whether the PTX declares an extern function or kernel, other than those that the driver is known to supply.
bool has_extern_functions(const Transcript& transcript);

}  // namespace autordc
