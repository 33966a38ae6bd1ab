// Makes the modules again as a tuning file says.
//
// That comes after the link's loop, and a module that cannot be made so keeps its code. So no entry can change which
// files are joined, or fail a link.
#pragma once

#include "autordc/link/context.hpp"
#include "autordc/link/tuning/file.hpp"

namespace autordc {

// None without the setting. Throws Error.
std::vector<tuning::Entry> read_tuning_file(const Settings& settings);

// Throws Error if it cannot be made, or would cost a kernel something that `untuned` has kept.
BuiltModule tuned_module(const BuiltModule& untuned, std::vector<codegen::TunedGroup> groups);

// Tells of each entry that is meant for this link, and does not fit.
void apply_tuning(LinkContext& context, const std::vector<tuning::Entry>& entries);

}  // namespace autordc
