#include "autordc/codegen/report.hpp"

namespace autordc::codegen {
namespace {

int weight_of(const Refusal& refusal) {
  if (refusal.obstacle == Obstacle::Failed) return 2;
  return refusal.obstacle == Obstacle::TooLargeForLto ? 1 : 0;
}

}  // namespace

Assembly PieceReport::assembly() const {
  if (groups.empty()) return Assembly::Relocatable;
  return std::ranges::max_element(groups, {}, &GroupReport::assembly)->assembly;
}

const Refusal* PieceReport::why_no_lto() const {
  const Refusal* found = nullptr;
  for (const GroupReport& group : groups) {
    const Refusal* why = group.choice.why_no_lto();
    if (why != nullptr && (found == nullptr || weight_of(*why) > weight_of(*found))) found = why;
  }
  return found;
}

}  // namespace autordc::codegen
