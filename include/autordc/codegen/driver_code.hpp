// The PTX that a module carries for GPUs newer than its machine code.
//
// The driver assembles separate texts as relocatable code, which loses what whole-program assembly gains. So the
// pieces' texts are joined into one wherever they can be, unless some kernel was found to need relocatable code.
#pragma once

#include "autordc/codegen/parts.hpp"

namespace autordc::codegen {

// Pieces that the driver assembles as one, with one set of options.
struct DriverPart {
  std::vector<std::pair<Target, Blob>> texts;
  Strings ptxas_options;
  bool has_debug_code = false;
};

struct DriverCode {
  bool is_whole_program = false;  // If so there is at most one part, and it needs nothing else.
  std::vector<DriverPart> parts;
};

using PartsByTarget = std::vector<std::vector<Part>>;  // None for machine code.

DriverCode code_for_driver(const ModuleJob& job, const PartsByTarget& parts);

}  // namespace autordc::codegen
