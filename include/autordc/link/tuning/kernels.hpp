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

class EntryIndex {
 public:
  // `entries` must outlive it.
  explicit EntryIndex(const std::vector<Entry>& entries);

  // Those that name it, under any heading and for any target.
  [[nodiscard]] std::vector<const Entry*> entries_for(const Kernel& kernel) const;

 private:
  std::map<std::string_view, std::vector<const Entry*>> by_kernel_;
};

// Null if the group has no code for that target.
const codegen::GroupReport* report_of(const codegen::ModuleCode& code, size_t piece, size_t group,
                                      std::string_view target);

}  // namespace autordc::tuning
