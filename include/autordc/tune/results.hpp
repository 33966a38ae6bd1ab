// The table that `autordc tune` ends with, and the text of its file. Nothing here does I/O.
#pragma once

#include "autordc/link/tuning/file.hpp"
#include "autordc/tune/trials.hpp"

namespace autordc::tune {

// `first` is the run that has shown the kernels which cannot be tuned.
std::string table_of(const Trials& trials, const Timing& first);

// `old_text` with the winners, in place of what it said of the kernels that were timed. `old_entries` are its own.
std::string tuning_text(const Trials& trials, std::string_view old_text, const std::vector<tuning::Entry>& old_entries);

}  // namespace autordc::tune
