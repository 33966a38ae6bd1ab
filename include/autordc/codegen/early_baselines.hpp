// Makes the baselines of slow pieces on cores that have nothing else to do.
//
// A piece is made in a chain of LTO, ptxas, the PTX of its baseline, ptxas for that, and perhaps ptxas for a cap. At
// the end of a link, a slow one runs alone. It nearly always turns out to need its baseline, which does not depend on
// the first two, so that can be made beside them. The chooser then finds the results in the job's memo.
//
// ptxas could use threads itself, with -split-compile. But its relocatable code then differs, and a cubin names the
// option, so the program would depend on how busy the machine was.
#pragma once

#include "autordc/codegen/target_code.hpp"

namespace autordc::codegen {

// Calls `choose`, and makes them until that returns. A failure of theirs is left for the chooser to meet.
void with_early_baselines(const ModuleJob& job, const std::function<void()>& choose);

}  // namespace autordc::codegen
