#include "autordc/codegen/candidates.hpp"

namespace autordc::codegen {
namespace {

bool differs_only_in_cap(Candidate one, const Candidate& other) {
  one.is_capped = other.is_capped;
  return one == other;
}

bool rules_out(const Refusal& refusal, const Candidate& candidate, bool avoids_relocatable) {
  const bool is_as_tried = differs_only_in_cap(candidate, refusal.candidate);
  switch (refusal.obstacle) {
    case Obstacle::TooLargeForLto:
    case Obstacle::ParameterOffset:
    case Obstacle::FoldedAddress:
      return candidate.has_lto;
    case Obstacle::TiedConstant:
      return false;
    case Obstacle::CallsOut:
    case Obstacle::BesideDebugCode:
      return !candidate.is_relocatable;
    case Obstacle::TooLargeForWholeProgram:
    case Obstacle::IndirectCall:
      return !candidate.is_relocatable && !avoids_relocatable;
    case Obstacle::Limit:
    case Obstacle::CapFailed:
    case Obstacle::Failed:
      break;
  }

  if (refusal.is_for(Limit::Block)) return candidate == refusal.candidate;

  // Whole-program assembly itself puts together the frames, or the shared memory, of all that a kernel may call.
  if (refusal.is_for(Limit::Stack)) return is_as_tried || (!candidate.is_relocatable && !avoids_relocatable);
  if (refusal.is_for(Limit::SharedMemory)) return (is_as_tried || !candidate.is_relocatable) && !avoids_relocatable;

  // A frame grows by inlining, whatever the assembly. After a failure, only the baseline is worth a try.
  return is_as_tried || candidate.has_lto || (refusal.obstacle == Obstacle::Failed && !avoids_relocatable);
}

bool is_open(const Candidate& candidate, const std::vector<Refusal>& refusals, bool avoids_relocatable) {
  const auto needs_relocatable = [](const Refusal& refusal) {
    return refusal.obstacle == Obstacle::CallsOut || refusal.obstacle == Obstacle::BesideDebugCode;
  };
  if (candidate.is_relocatable && avoids_relocatable && std::ranges::none_of(refusals, needs_relocatable)) return false;
  if (candidate == kBaseline) return true;

  const auto asks_for_cap = [&candidate](const Refusal& refusal) {
    return refusal.is_for(Limit::Block) && differs_only_in_cap(candidate, refusal.candidate);
  };
  if (candidate.is_capped && std::ranges::none_of(refusals, asks_for_cap)) return false;
  return std::ranges::none_of(
      refusals, [&](const Refusal& refusal) { return rules_out(refusal, candidate, avoids_relocatable); });
}

}  // namespace

Candidate Choice::candidate() const {
  for (const Candidate& next : kCandidates) {
    if (is_open(next, refusals, avoids_relocatable)) return next;
  }
  return refusals.back().candidate;
}

std::map<std::string, size_t> Choice::register_caps() const {
  std::map<std::string, size_t> caps;
  if (!candidate().is_capped) return caps;
  for (const Refusal& refusal : refusals) {
    if (refusal.is_for(Limit::Block)) caps[refusal.kernel] = register_cap(refusal.baseline);
  }
  return caps;
}

const Refusal* Choice::why_no_lto() const {
  Choice so_far{avoids_relocatable};
  const Refusal* decisive = nullptr;
  for (const Refusal& refusal : refusals) {
    if (so_far.candidate().has_lto) decisive = &refusal;
    so_far.refusals.push_back(refusal);
  }
  return candidate().has_lto ? nullptr : decisive;
}

}  // namespace autordc::codegen
