// Which units define each name, and which of them an importer gets.
#pragma once

#include <memory_resource>
#include <span>
#include <unordered_map>

#include "autordc/plan/plan.hpp"

namespace autordc::plan {

// Until a whole-program unit has its twin, its own record says what the twin will probably define.
class Definitions {
 public:
  // `modes` may change while this lasts.
  Definitions(const Units& units, const std::vector<Mode>& modes);

  [[nodiscard]] const DeviceSymbol& at(Place place) const {
    return units_[place.unit].best_known().symbols[place.symbol];
  }
  [[nodiscard]] std::span<const Place> of(std::string_view name) const;
  [[nodiscard]] const std::vector<std::string_view>& defined_twice() const { return defined_twice_; }

  // Chooses as a linker does. All strong definitions in the link are taken, so that a clash shows. Without one, a
  // single weak definition is taken, if possible one that needs no new twin. The last resort is the first definition
  // in an archive member that is not linked yet, or in a shared library.
  [[nodiscard]] std::vector<Place> choose(std::string_view name, std::optional<size_t> other_than) const;

  // Every importer of a name must get the same providers, so the first choice stands even if more units are linked
  // later.
  const std::vector<Place>& providers_of(std::string_view name);

  // The weak defaults that are in use and have an override. The compiler has inlined them, so the link is too late.
  [[nodiscard]] std::vector<Conflict> overridden_defaults() const;

 private:
  [[nodiscard]] bool is_strong(Place place) const;

  const Units& units_;
  const std::vector<Mode>& modes_;
  std::pmr::monotonic_buffer_resource arena_;  // Spares two allocations for each definition.
  std::pmr::unordered_map<std::string_view, std::pmr::vector<Place>> places_{&arena_};
  std::vector<std::string_view> defined_twice_;  // Sorted.
  std::unordered_map<std::string_view, std::vector<Place>> providers_;
};

}  // namespace autordc::plan
