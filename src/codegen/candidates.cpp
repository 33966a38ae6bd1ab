#include "autordc/codegen/candidates.hpp"

#include <utility>

namespace autordc::codegen {
namespace {

bool differs_only_in_cap(const Candidate& one, const Candidate& other) { return one.uncapped() == other.uncapped(); }

bool rules_out(const Refusal& refusal, const Candidate& candidate, bool avoids_relocatable) {
  const bool is_as_tried = differs_only_in_cap(candidate, refusal.candidate);
  switch (refusal.obstacle) {
    case Obstacle::TooLargeForLto:
    case Obstacle::ParameterOffset:
    case Obstacle::FoldedAddress:
      return candidate.has_lto;
    case Obstacle::TiedConstant:
    case Obstacle::Tuned:
      return false;
    case Obstacle::AvoidsRelocatable:
      return candidate.is_relocatable;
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

bool shuns_relocatable(const Choice& choice) {
  const auto needs_it = [](const Refusal& refusal) {
    return refusal.obstacle == Obstacle::CallsOut || refusal.obstacle == Obstacle::BesideDebugCode;
  };
  return choice.avoids_relocatable && std::ranges::none_of(choice.refusals, needs_it);
}

bool forbids(const Refusal& refusal, const Candidate& tuned) {
  // These and the frame guess at the speed of the code, or bound the time of the link.
  const std::array rules_of_thumb{Obstacle::TooLargeForLto, Obstacle::TooLargeForWholeProgram, Obstacle::IndirectCall};
  if (has(rules_of_thumb, refusal.obstacle) || refusal.is_for(Limit::Frame)) return false;
  return refusal.obstacle == Obstacle::Limit || rules_out(refusal, tuned, false);
}

// False if the kernel has that cap already, so that a cap is no cure.
bool add_cap_for_block(const Refusal& refusal, Way& way) {
  const size_t cap = register_cap(refusal.baseline);
  const size_t* known = find_in(way.register_caps, refusal.kernel);
  if (known != nullptr && *known <= cap) return false;
  way.cap(refusal.kernel, cap);
  return true;
}

bool is_open(const Candidate& candidate, const Choice& choice) {
  if (candidate.is_relocatable && shuns_relocatable(choice)) return false;
  if (candidate == kBaseline) return true;

  const auto asks_for_cap = [&candidate](const Refusal& refusal) {
    return refusal.is_for(Limit::Block) && differs_only_in_cap(candidate, refusal.candidate);
  };
  if (candidate.is_capped && std::ranges::none_of(choice.refusals, asks_for_cap)) return false;
  const auto closes = [&](const Refusal& refusal) { return rules_out(refusal, candidate, choice.avoids_relocatable); };
  return std::ranges::none_of(choice.refusals, closes);
}

}  // namespace

Candidate Choice::candidate() const {
  if (tuned) return tuned->candidate;
  for (const Candidate& next : kCandidates) {
    if (is_open(next, *this)) return next;
  }
  return refusals.back().candidate;
}

Way Choice::way() const {
  if (tuned) return *tuned;

  Way chosen{candidate()};
  for (const Refusal& refusal : refusals) {
    if (chosen.candidate.is_capped && refusal.is_for(Limit::Block))
      chosen.cap(refusal.kernel, register_cap(refusal.baseline));
  }
  return chosen;
}

void Choice::tune(Way way) {
  tuned = std::move(way);
  std::vector<Refusal> known = refusals;
  if (shuns_relocatable(*this)) known.push_back({Obstacle::AvoidsRelocatable});
  hold_tuned_way_to(known);
}

bool Choice::hold_tuned_way_to(const std::vector<Refusal>& found) {
  Way capped = *tuned;
  for (const Refusal& refusal : found) {
    if (!forbids(refusal, tuned->candidate)) continue;
    if (refusal.is_for(Limit::Block) && add_cap_for_block(refusal, capped)) continue;

    tuned.reset();
    tuning_refusal = refusal;
    return true;
  }
  return std::exchange(*tuned, capped) != capped;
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
