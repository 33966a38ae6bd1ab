#include "autordc/plan/definitions.hpp"

namespace autordc::plan {

Definitions::Definitions(const Units& units, const std::vector<Mode>& modes) : units_(units), modes_(modes) {
  size_t symbol_count = 0;
  for (const Unit& unit : units) symbol_count += unit.best_known().symbols.size();
  places_.reserve(symbol_count);

  for (size_t unit = 0; unit < units.size(); ++unit) {
    const std::vector<DeviceSymbol>& symbols = units[unit].best_known().symbols;
    for (uint32_t index = 0; index < symbols.size(); ++index) {
      if (!symbols[index].is_provided()) continue;
      std::pmr::vector<Place>& places = places_[symbols[index].name];
      places.push_back({unit, index});
      if (places.size() == 2) defined_twice_.push_back(symbols[index].name);
    }
  }
  sort_unique(defined_twice_);
}

std::span<const Place> Definitions::of(std::string_view name) const {
  const auto found = places_.find(name);
  if (found == places_.end()) return {};
  return found->second;
}

bool Definitions::is_strong(Place place) const {
  return at(place).linkage == Linkage::Strong && at(place).weak_default == WeakDefault::No;
}

std::vector<Place> Definitions::choose(std::string_view name, std::optional<size_t> other_than) const {
  const std::span<const Place> all = of(name);
  std::vector<Place> places(all.begin(), all.end());
  std::erase_if(places, [other_than](Place place) { return place.unit == other_than; });
  if (places.empty()) return {};

  enum class Rank { Strong, WeakWithCode, WeakWithoutTwin, WeakWithFailedTwin, Unlinked };
  const auto rank = [this](Place place) {
    const Unit& unit = units_[place.unit];
    if (modes_[place.unit] == Mode::Unlinked || unit.origin) return Rank::Unlinked;
    if (is_strong(place)) return Rank::Strong;
    if (unit.code() != nullptr) return Rank::WeakWithCode;
    return unit.twin_error ? Rank::WeakWithFailedTwin : Rank::WeakWithoutTwin;
  };
  const Place best = *std::ranges::min_element(places, {}, rank);
  if (rank(best) != Rank::Strong) return {best};
  std::erase_if(places, [&rank](Place place) { return rank(place) != Rank::Strong; });
  return places;
}

const std::vector<Place>& Definitions::providers_of(std::string_view name) {
  const auto [chosen, is_new] = providers_.try_emplace(name);
  if (is_new) chosen->second = choose(name, std::nullopt);
  return chosen->second;
}

std::vector<Conflict> Definitions::overridden_defaults() const {
  const auto is_used_default = [this](Place place) {
    const WeakDefault use = at(place).weak_default;
    const Mode mode = modes_[place.unit];
    return (use == WeakDefault::UsedByKernels && mode >= Mode::WholeProgram) ||
           (use == WeakDefault::UsedByFunctions && mode >= Mode::Lender);
  };
  const auto is_override = [this](Place place) { return modes_[place.unit] != Mode::Unlinked && is_strong(place); };

  std::vector<Conflict> conflicts;
  for (const std::string_view name : defined_twice_) {
    const std::span<const Place> places = of(name);
    const auto used = std::ranges::find_if(places, is_used_default);
    const auto strong = std::ranges::find_if(places, is_override);
    if (used != places.end() && strong != places.end())
      conflicts.push_back({Conflict::Kind::WeakDefault, used->unit, strong->unit, name});
  }
  return conflicts;
}

}  // namespace autordc::plan
