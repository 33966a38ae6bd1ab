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
  [[nodiscard]] Assembly assembly() const;

  // The first refusal of this kind, or null.
  [[nodiscard]] const Refusal* find(Obstacle obstacle) const;

  // Why one of its groups has no LTO: if possible a failure, or else its size, as the link tells of those. Null if all
  // have it.
  [[nodiscard]] const Refusal* why_no_lto() const;
};

}  // namespace autordc::codegen
