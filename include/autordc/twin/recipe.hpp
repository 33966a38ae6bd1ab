// Notes, at compile time, what a later twin and device link will need.
#pragma once

#include "autordc/options/nvcc_command.hpp"
#include "autordc/record/record.hpp"
#include "autordc/toolkit/context.hpp"
#include "autordc/toolkit/preprocessed.hpp"

namespace autordc {

CodeOptions code_options(const NvccCommand& command, const Transcript& transcript, LtoSetting lto);

struct MadeRecipe {
  Recipe recipe;
  bool has_all_host_options;  // If not, it is good for the device code alone.
};

// Nothing if the compile cannot be repeated safely and exactly. `command` has one input.
// `digests` were taken with `root`.
std::optional<MadeRecipe> make_recipe(const Context& context, const NvccCommand& command, const Transcript& transcript,
                                      const SourceDigests& digests, const fs::path& output, const fs::path& root);

}  // namespace autordc
