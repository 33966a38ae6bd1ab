// What the device front end's files show of a source before its host code is compiled.
#pragma once

#include "autordc/toolkit/transcript.hpp"

namespace autordc {

struct Signs {
  // It defines an external function or variable that none of its own kernels reaches.
  bool is_meant_for_others = false;

  // Some function of the user's, in use or not, leads to one of the stubs that stand in for the device runtime.
  bool has_runtime_stubs = false;

  // Other than the toolkit's, which most files have Thrust's of.
  bool has_own_kernels = false;
};

Signs read_signs(const Transcript& transcript);

// Beyond those that the driver is known to supply.
bool has_extern_functions(const Transcript& transcript);

}  // namespace autordc
