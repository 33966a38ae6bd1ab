#include "autordc/record/code_options.hpp"

#include "autordc/options/nvcc_table.hpp"

namespace autordc {
namespace {

struct BarringOption {
  OptionName name;
  LtoObstacle obstacle;
};

constexpr auto kBarringOptions = std::to_array<BarringOption>({{"device-debug", LtoObstacle::DeviceDebug},
                                                               {"cicc-options", LtoObstacle::CiccOptions},
                                                               {"apply-controls", LtoObstacle::Controls},
                                                               {"entries", LtoObstacle::Entries},
                                                               {"fdevice-sanitize", LtoObstacle::Sanitizer},
                                                               {"sanitize", LtoObstacle::Sanitizer},
                                                               {"Ofast-compile", LtoObstacle::FastCompile}});

}  // namespace

LtoObstacle obstacle_of_option(std::string_view name) {
  const auto* const found =
      std::ranges::find(kBarringOptions, name, [](const BarringOption& option) { return option.name.text(); });
  return found == kBarringOptions.end() ? LtoObstacle::Other : found->obstacle;
}

std::string describe(LtoObstacle obstacle) {
  if (obstacle == LtoObstacle::Setting || obstacle == LtoObstacle::SettingInFormat1) return "AUTORDC_LTO=off";
  if (obstacle == LtoObstacle::PtxasOptions) return "ptxas options that a link cannot repeat";
  if (obstacle == LtoObstacle::ByHand) return "-dc";
  if (obstacle == LtoObstacle::MachineCodeOnly) return "machine-code targets only";
  const auto* const found = std::ranges::find(kBarringOptions, obstacle, &BarringOption::obstacle);
  return found == kBarringOptions.end() ? "an option that bars LTO" : fmt::format("--{}", found->name.text());
}

}  // namespace autordc
