// An architecture that device code is built for.
#pragma once

#include <tuple>

#include "autordc/support/text.hpp"

namespace autordc {

struct Target {
  std::string virtual_architecture;  // Such as "80" or "90a": what the source was compiled for.
  std::string real_architecture;     // What it was assembled for. Empty for PTX, which the driver assembles.

  static auto fields(auto& self) { return std::tie(self.virtual_architecture, self.real_architecture); }
  auto operator<=>(const Target&) const = default;

  [[nodiscard]] bool is_ptx() const { return real_architecture.empty(); }
  [[nodiscard]] const std::string& architecture() const { return is_ptx() ? virtual_architecture : real_architecture; }
  [[nodiscard]] std::string name() const { return cat(is_ptx() ? "compute_" : "sm_", architecture()); }
};

// Whether code for `other` may use more than code for `one`. "100a" has all that "100f" has, and that all of "100".
inline bool is_older(std::string_view one, std::string_view other) {
  const auto rank = [](std::string_view name) {
    return std::tuple(leading_number(name), name.ends_with('a'), name.ends_with('f'));
  };
  return rank(one) < rank(other);
}

// "90a" is for that architecture alone, and "100f" for its family.
inline bool can_be_assembled_for(const std::string& source, const std::string& target) {
  const size_t from = leading_number(source);
  const size_t to = leading_number(target);
  if (source.ends_with('a')) return from == to;
  return from <= to && (!source.ends_with('f') || from / 10 == to / 10);
}

}  // namespace autordc
