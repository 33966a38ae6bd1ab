// How a piece's code was made, and what its kernels take.
#pragma once

#include "autordc/codegen/candidates.hpp"

namespace autordc::codegen {

enum class Assembly : uint8_t {
  WholeProgram,
  Extensible,  // Whole-program code that nvlink can still join to variables, kernels and libcudadevrt.
  Relocatable,
};

struct KernelReport {
  std::string name;  // In its module.
  Usage usage{};
  std::optional<Usage> baseline{};         // If it was made.
  std::optional<uint64_t> register_cap{};  // If autordc has set one.

  static auto fields(auto& self) { return std::tie(self.name, self.usage, self.baseline, self.register_cap); }
};

// Of one group of kernels, on one target. A piece that is not optimised is one group, with no choice.
struct GroupReport {
  std::string target;
  Assembly assembly = Assembly::Relocatable;
  Choice choice{};
  std::vector<KernelReport> kernels{};  // None where the target is not assembled.
  size_t group = 0;

  static auto fields(auto& self) { return std::tie(self.target, self.assembly, self.choice, self.kernels, self.group); }
};

struct PieceReport {
  ptx::CallReport calls{};
  std::vector<GroupReport> groups{};

  static auto fields(auto& self) { return std::tie(self.calls, self.groups); }

  // The plainest of its groups'.
  [[nodiscard]] Assembly assembly() const {
    if (groups.empty()) return Assembly::Relocatable;
    return std::ranges::max_element(groups, {}, &GroupReport::assembly)->assembly;
  }

  // The first refusal of this kind, or null.
  [[nodiscard]] const Refusal* find(Obstacle obstacle) const {
    for (const GroupReport& group : groups) {
      const auto found = std::ranges::find(group.choice.refusals, obstacle, &Refusal::obstacle);
      if (found != group.choice.refusals.end()) return &*found;
    }
    return nullptr;
  }

  // Why one of its groups has no LTO: if possible a failure, or else its size, as the link tells of those. Null if all
  // have it.
  [[nodiscard]] const Refusal* why_no_lto() const {
    for (const Obstacle told_by_link : {Obstacle::Failed, Obstacle::TooLargeForLto}) {
      if (const Refusal* refusal = find(told_by_link)) return refusal;
    }
    for (const GroupReport& group : groups) {
      if (const Refusal* refusal = group.choice.why_no_lto()) return refusal;
    }
    return nullptr;
  }
};

}  // namespace autordc::codegen
