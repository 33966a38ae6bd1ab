#include "autordc/link/libraries/checker.hpp"

#include "autordc/binary/symbol_names.hpp"
#include "autordc/codegen/images.hpp"
#include "autordc/link/device/module_names.hpp"

namespace autordc {

std::optional<Target> target_without_ptx(const LinkContext& context, const plan::Piece& piece,
                                         const std::vector<Target>& targets) {
  const plan::Unit& unit = context.units[piece.files[0]];
  for (const Target& target : piece.contents.method == plan::Method::Given ? targets : std::vector<Target>()) {
    const std::optional<Architecture> source = codegen::source_for(unit, target);
    if (source && (!unit.record || !codegen::image_of(unit, fatbin::Kind::Ptx, *source))) return target;
  }
  return std::nullopt;
}

std::string LibraryChecker::name_at(plan::Place place) const {
  return name_in_source(name_before_link(symbol_at(place).name));
}

void LibraryChecker::refuse(Refusal::Kind kind, std::vector<size_t> units, std::string_view symbol, std::string text) {
  if (texts_.insert(text).second) refusals_.push_back({kind, std::move(units), symbol, std::move(text)});
}

}  // namespace autordc
