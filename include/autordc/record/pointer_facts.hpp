// Tells which functions' addresses a file lets out, and of which types its pointers are. See plan/pointer_joins.hpp.
#pragma once

#include <deque>
#include <map>

#include "autordc/record/pass_files.hpp"
#include "autordc/record/summary_builder.hpp"

namespace autordc {

// What is done with each function's address that is taken outside a vtable, directly or through a table that holds it.
// `module` tells which tables host code names.
std::map<std::string_view, ptx::Access> function_addresses(const Summary& summary, const SummaryBuilder& compiled);

// What the PTX in `compiled` shows, with the types and the classes from the lowered code of `passes`.
PointerFacts pointer_facts(const Summary& summary, const SummaryBuilder& compiled, const std::deque<PassFiles>& passes);

}  // namespace autordc
