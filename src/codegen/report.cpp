#include "autordc/codegen/report.hpp"

namespace autordc::codegen {

Assembly PieceReport::assembly() const {
  if (groups.empty()) return Assembly::Relocatable;
  return std::ranges::max_element(groups, {}, &GroupReport::assembly)->assembly;
}

const Refusal* PieceReport::find(Obstacle obstacle) const {
  for (const GroupReport& group : groups) {
    const auto found = std::ranges::find(group.choice.refusals, obstacle, &Refusal::obstacle);
    if (found != group.choice.refusals.end()) return &*found;
  }
  return nullptr;
}

const Refusal* PieceReport::why_no_lto() const {
  for (const Obstacle told_by_link : {Obstacle::Failed, Obstacle::TooLargeForLto}) {
    if (const Refusal* refusal = find(told_by_link)) return refusal;
  }
  for (const GroupReport& group : groups) {
    if (const Refusal* refusal = group.choice.why_no_lto()) return refusal;
  }
  return nullptr;
}

}  // namespace autordc::codegen
