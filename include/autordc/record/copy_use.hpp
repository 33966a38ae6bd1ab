// Tells what a file does with its copy of a variable, a constant, an inline function or a kernel template.
//
// The link decides by that whether the copies of one name must become one. See plan/copies.hpp.
#pragma once

#include <deque>

#include "autordc/record/host_use.hpp"
#include "autordc/record/pass_files.hpp"
#include "autordc/record/summary_builder.hpp"

namespace autordc {

// Fills in `copy_use` and `weak_default`. `compiled` holds the PTX of `passes`. A twin has no `host`.
void describe_copies(Summary& summary, const SummaryBuilder& compiled, const std::deque<PassFiles>& passes,
                     HostUses* host);

// The same for someone else's code, of which only the symbols and perhaps the PTX are known.
void describe_foreign_copies(Summary& summary, const SummaryBuilder& compiled, std::string_view object);

}  // namespace autordc
