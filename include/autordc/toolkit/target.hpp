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

}  // namespace autordc
