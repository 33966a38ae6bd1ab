// Compiles a whole-program file's device code again, as relocatable. Host code is never compiled twice.
#pragma once

#include "autordc/options/nvcc_command.hpp"
#include "autordc/record/record.hpp"
#include "autordc/toolkit/preprocessed.hpp"

namespace autordc {

// The options that choose the forms of relocatable code: PTX and LTO IR, since the link makes the machine code.
// A file whose options bar LTO gets its machine code at once.
Strings relocatable_targets(const Record& record);

// The variables that a compiler driver or nvcc set for its own children, which would mislead another compiler.
Environment clean_environment();

struct CompiledTwin {
  Twin twin;
  SourceDigests digests;
};

enum class RdcMacro { Hidden, Defined };

// At compile time, with the user's own options. `command` has one input.
CompiledTwin compile_twin(NvccCommand command, const Record& record, RdcMacro macro);

// At the link, from the cache or the recipe: from exactly the code that was compiled, or it throws an Error.
// `object` is the file that holds the record.
Twin recall_twin(const Record& record, const fs::path& object);

}  // namespace autordc
