// The options of a compile that still shape its device code at the link. They are part of the record format.
#pragma once

#include <cstdint>
#include <tuple>

#include "autordc/support/text.hpp"

namespace autordc {

// Why a file has no LTO IR. A number that this release does not know means the same as Other.
enum class LtoObstacle : uint8_t {
  None,
  Other,
  Setting,
  PtxasOptions,
  DeviceDebug,
  CiccOptions,
  Entries,
  Sanitizer,
  FastCompile,
  SettingInFormat1,  // With that, the file got its machine code when it was compiled.
  Controls,
  MachineCodeOnly,  // Its targets are, so the object must not show its kernels in any other form.
  ByHand,           // It was made with -dc, and a link works from its PTX.
};

// `name` is the long name of an nvcc option that bars LTO.
LtoObstacle obstacle_of_option(std::string_view name);

// What follows "it was compiled with".
std::string describe(LtoObstacle obstacle);

struct CodeOptions {
  Strings floating_point{};  // Those that are not the defaults, as libnvvm spells them.
  Strings ptxas{};
  LtoObstacle lto_obstacle = LtoObstacle::None;
  Strings optimiser{};  // libnvvm's other options, which the IR does not hold.
  Strings fatbinary{};
  Strings nvlink{};

  // Its relocatable PTX was written from the IR, before the last passes. It tells all the facts, but may run slower.
  bool has_draft_ptx = false;

  static auto fields(auto& self) {
    return std::tie(self.floating_point, self.ptxas, self.lto_obstacle, self.optimiser, self.fatbinary, self.nvlink,
                    self.has_draft_ptx);
  }

  [[nodiscard]] bool allows_lto() const { return lto_obstacle == LtoObstacle::None; }

  // If so, its relocatable code has PTX for each of its virtual architectures, and no machine code.
  [[nodiscard]] bool is_assembled_at_link() const {
    return allows_lto() || lto_obstacle == LtoObstacle::Setting || lto_obstacle == LtoObstacle::ByHand;
  }
};

}  // namespace autordc
