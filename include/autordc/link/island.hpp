// An island, described for its device link.
#pragma once

#include "autordc/link/analysis.hpp"

namespace autordc {

struct Member {
  size_t unit;
  std::string name;
  plan::Build build;
  plan::Mode mode;
  const Module* code;
  const CodeOptions* options;  // Null for someone else's object.
  std::vector<Target> targets;
  std::vector<std::string_view> fatbins;

  [[nodiscard]] bool is_ours() const { return options != nullptr; }
  [[nodiscard]] bool only_lends() const { return mode == plan::Mode::Lender; }

  // Which of its architectures gives it code for `target`, if any does.
  [[nodiscard]] std::optional<std::string> source_for(const Target& target) const;
};

struct IslandJob {
  std::vector<Member> members;
  std::vector<Target> targets;
  CodeOptions options;  // For all of it. Its lto_obstacle says why it gets no LTO.
  bool is_too_large = false;
  Strings homeless_variables;
  std::optional<Strings> only_kernels;  // If set, other kernels are left out.
};

// In `auto`, an island whose PTX in use is larger links plainly. docs/performance.md has the measurements.
constexpr uint64_t kMostLtoBytes = uint64_t{32} << 20U;

IslandJob describe_island(const Analysis& analysis, const plan::Island& island);

// The kernels of `job` that some host code in the link refers to.
Strings launched_kernels(const Analysis& analysis, const IslandJob& job);

}  // namespace autordc
