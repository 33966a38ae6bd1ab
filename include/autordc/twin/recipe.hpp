// Notes, at compile time, what a later twin and device link will need.
#pragma once

#include "autordc/options/nvcc_command.hpp"
#include "autordc/record/record.hpp"
#include "autordc/toolkit/preprocessed.hpp"

namespace autordc {

CodeOptions code_options(const NvccCommand& command, const Transcript& transcript);

// Nothing if the compile cannot be repeated safely and exactly. `command` has one input.
std::optional<Recipe> make_recipe(const NvccCommand& command, const Transcript& transcript,
                                  const SourceDigests& digests, const fs::path& output);

}  // namespace autordc
