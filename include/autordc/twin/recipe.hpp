// Notes, at compile time, what a later twin and device link will need.
//
// A link may need the twin of a file that was compiled long before, by a command that the link never sees. The recipe
// is that command, cut down to what shapes the device code, with a digest of the preprocessed text:
//
//     nvcc -c a.cu -DN=4 -Iinc --use_fast_math -Xcompiler -Wall -MD -o a.o
//
//     preprocessor_options   -DN=4 -Iinc ...    from the preprocessor's real command line, less -Wall
//     nvcc_options           --use_fast_math    those with Role::Replayed in the option table
//     host_compiler          gcc                a name to look up on PATH
//
// A recipe must be safe, so it holds only what replay.hpp knows to be harmless. It must also be exact. If it has had to
// leave out an unknown host option, or to name another compiler, the preprocessor is run on it at once, to see that the
// text stays the same. Where there can be no recipe, the object may carry its twin instead.
#pragma once

#include "autordc/options/nvcc_command.hpp"
#include "autordc/record/record.hpp"
#include "autordc/toolkit/context.hpp"
#include "autordc/toolkit/preprocessed.hpp"

namespace autordc {

// The options that the link needs to make this file's machine code, and what bars LTO for it, if anything does.
CodeOptions code_options(const NvccCommand& command, const Transcript& transcript, LtoSetting lto);

// What to call an option for the front ends or ptxas that may do anything, such as read a file. Nothing if there is
// none.
std::optional<std::string> unknown_device_option(const NvccCommand& command, const Transcript& transcript);

// The options of a command of the host compiler's, each as one word.
Strings joined_options(const Strings& words);

// The options of a preprocessor's command that a recipe may repeat, each as one word.
Strings repeatable_options(const Strings& preprocessor_words);

struct MadeRecipe {
  Recipe recipe;
  bool has_all_host_options;  // If not, it is good for the device code alone.
};

// Nothing if the compile cannot be repeated safely and exactly. `command` has one input.
// `digests` were taken with `root`.
std::optional<MadeRecipe> make_recipe(const Context& context, const NvccCommand& command, const Transcript& transcript,
                                      const SourceDigests& digests, const fs::path& output,
                                      const std::optional<fs::path>& root);

}  // namespace autordc
