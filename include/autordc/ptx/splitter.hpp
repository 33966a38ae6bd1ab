// Parts a linked program into one text for each file again.
//
// ptxas allots a caller's registers above those of any function that it calls in the same text, also in relocatable
// code. A function that takes 54 registers in its own file can so take 78 beside its callees. To get what -rdc=true
// gives, each file's code must be assembled by itself.
#pragma once

#include "autordc/ptx/program.hpp"

namespace autordc::ptx {

// By Definition::origin. The result has at least one program. A private definition that another file's code names
// becomes visible, and moves into `scope` if there is one, so that other copies of it in the module do not clash.
std::vector<Program> split_by_file(Program program, const std::optional<std::string>& scope);

}  // namespace autordc::ptx
