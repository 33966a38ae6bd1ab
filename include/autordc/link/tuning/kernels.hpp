// The kernels whose method can be chosen, under the names that a tuning file gives them.
#pragma once

#include "autordc/codegen/job.hpp"
#include "autordc/link/tuning/file.hpp"

namespace autordc::tuning {

struct Kernel {
  size_t piece;
  size_t group;
  std::string name_in_module;
  std::string source;

  // As in the source, with nothing that depends on its path or its text.
  std::string signature;
  std::string name;  // Without its parameters.
};

// Those of the optimised pieces.
std::vector<Kernel> kernels_of(const codegen::ModuleJob& job);

// By the kernel that they name.
using EntryIndex = std::map<std::string_view, std::vector<const Entry*>>;

EntryIndex index_of(const std::vector<Entry>& entries);

// Those that name it, under any heading and for any target.
std::vector<const Entry*> entries_for(const Kernel& kernel, const EntryIndex& index);

// Null if its group has no code for that target.
const codegen::GroupReport* report_of(const codegen::ModuleCode& code, const Kernel& kernel, std::string_view target);

}  // namespace autordc::tuning
