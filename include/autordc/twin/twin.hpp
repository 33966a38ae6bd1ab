// The commands that compile a file's device code as relocatable, and the reading of a twin from what they make.
#pragma once

#include "autordc/options/nvcc_command.hpp"
#include "autordc/record/record.hpp"
#include "autordc/toolkit/preprocessed.hpp"

namespace autordc {

// With the macro hidden, relocatable code has the meaning that the file has in whole-program mode.
enum class RdcMacro { Hidden, Defined };

// Relocatable code has PTX and IR, unless it must show no more than `nvcc -dc` does for machine-code targets.
enum class CodeForm { Full, MachineCodeOnly };

// The record from which the commands below make code of that form.
Record in_form(Record record, CodeForm form);

// `command` without what it writes for the user, and with its intermediate files in `folder`.
NvccCommand confined_to(NvccCommand command, const fs::path& folder);

// These two take a whole-program compile of one input. Their code is PTX and LTO IR, since the link makes the machine
// code. A file whose options bar LTO gets its machine code at once.
NvccCommand twin_command(NvccCommand command, const Record& record, RdcMacro macro);
NvccCommand relocatable_object_command(NvccCommand command, const Record& record, RdcMacro macro);

// As a twin, but its IR has not been optimised, which is how `nvcc -dlto` leaves it.
NvccCommand plain_ir_command(NvccCommand command, const Record& record, RdcMacro macro);

Twin read_twin(const Transcript& transcript, const fs::path& fatbin);

// `outcome` is without what -v adds.
std::string describe_twin_failure(const Outcome& outcome);

// Copies to the twin's symbols what the file's `own` summary knows of host code's use of them. A twin has no host code
// to show that, and it matters: a second copy of a constant does no harm, unless host code writes to the first.
void mark_what_host_sets(const Summary& own, Summary& twin);

// The variables that a compiler driver or nvcc set for its own children, which would mislead another compiler.
Environment clean_environment();

}  // namespace autordc
