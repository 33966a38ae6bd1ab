// Lets the files of a framework that forbids rdc be optimised together.
//
// Such a framework defines its device variables in a header, without `static`, as Kokkos does. LTO refuses two
// definitions of a name, and nothing can change the IR once it is written. So the text that the device front end reads
// for relocatable code gets `inline` on those definitions, which makes them weak. The record still calls them strong,
// and the plan goes by that: it lets two of them meet only in a piece that uses one. Their PTX is made strong again
// when it is read.
#pragma once

#include "autordc/compile/verdict/source_job.hpp"

namespace autordc {

// Whether the file has such variables, and cannot be preprocessed with __CUDACC_RDC__. `hidden` was without it.
bool forbids_rdc_macro(SourceJob& job, const Attempt& hidden);

// Changes the texts of a relocatable attempt whose front ends have not run, if the job is of that kind.
// Returns the names of the variables.
Strings weaken_header_variables(SourceJob& job, Attempt& attempt);

void note_weakened(const Strings& names, Summary& summary);

}  // namespace autordc
