// The GPUs that device code is built for.
#pragma once

#include <array>
#include <tuple>

#include "autordc/support/text.hpp"

namespace autordc {

// What follows "sm_" or "compute_": a number such as 90, and perhaps a letter. Plain code also serves all later GPUs.
// Code for 90a may use what only that architecture has, and code for 100f what only its generation has.
struct Architecture {
  std::string text;

  static auto& sole_field(auto& self) { return self.text; }

  // By text, as the lists in records and fatbins are sorted. is_older() gives the order of the GPUs.
  auto operator<=>(const Architecture&) const = default;

  [[nodiscard]] size_t number() const { return leading_number(text); }
  [[nodiscard]] size_t generation() const { return number() / 10; }
  [[nodiscard]] bool is_specific() const { return text.ends_with('a'); }
  [[nodiscard]] bool is_family() const { return text.ends_with('f'); }
  [[nodiscard]] Architecture plain() const { return {std::to_string(number())}; }

  [[nodiscard]] std::string real_name() const { return "sm_" + text; }
  [[nodiscard]] std::string virtual_name() const { return "compute_" + text; }
  [[nodiscard]] std::string lto_name() const { return "lto_" + text; }

  // Of one of those three names.
  static Architecture named(std::string_view name) { return {std::string(name.substr(name.find('_') + 1))}; }
};

// Whether code for `other` may use more than code for `one`. 100a has all that 100f has, and that all of 100.
inline bool is_older(const Architecture& one, const Architecture& other) {
  const auto rank = [](const Architecture& own) {
    return std::tuple(own.number(), own.is_specific(), own.is_family());
  };
  return rank(one) < rank(other);
}

// Machine code serves the later GPUs of its generation, but a system on a chip, such as a Jetson, shares with no other.
inline bool shares_machine_code(const Architecture& one, const Architecture& other) {
  const auto is_on_chip = [](size_t number) { return has(std::array{53U, 62U, 72U, 87U, 88U, 101U}, number); };
  if (is_on_chip(one.number()) || is_on_chip(other.number())) return one.number() == other.number();
  return one.generation() == other.generation();
}

inline bool can_be_assembled_for(const Architecture& ptx, const Architecture& gpu) {
  if (ptx.is_specific()) return ptx.number() == gpu.number();
  return ptx.number() <= gpu.number() && (!ptx.is_family() || ptx.generation() == gpu.generation());
}

// One image of a fatbin, as in -gencode arch=compute_80,code=sm_86.
struct Target {
  Architecture virtual_architecture;  // What the source was compiled for.
  Architecture real_architecture{};   // What it was assembled for. Empty for PTX, which the driver assembles.

  static Target ptx(const Architecture& architecture) { return {architecture}; }
  static Target machine_code(const Architecture& architecture) { return {architecture, architecture}; }

  static auto fields(auto& self) { return std::tie(self.virtual_architecture, self.real_architecture); }
  auto operator<=>(const Target&) const = default;

  [[nodiscard]] bool is_ptx() const { return real_architecture.text.empty(); }
  [[nodiscard]] const Architecture& architecture() const { return is_ptx() ? virtual_architecture : real_architecture; }
  [[nodiscard]] std::string name() const {
    return is_ptx() ? virtual_architecture.virtual_name() : real_architecture.real_name();
  }
};

}  // namespace autordc
