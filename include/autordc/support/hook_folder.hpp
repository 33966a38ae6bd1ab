// The private folder in which autordc goes by the linkers' names, for a host compiler's -B.
#pragma once

#include "autordc/support/process.hpp"

namespace autordc {

// gcc searches all its folders for this name before it searches any for ld, and passes it -fuse-ld. So the hook comes
// first even where another -B folder has a linker, as conda's Python and rustc arrange.
constexpr std::string_view kGccLinkerName = "collect-ld";

const Strings& linker_names();

// <prefix>/libexec/autordc where that is installed. Otherwise one in the state folder, made when first asked for.
fs::path hook_folder();

// The option that makes gcc or clang use the hook.
std::string hook_option();

// `mold -run` starts $MOLD_PATH in place of every program named like a linker, the hook included. The first of these
// makes that program the hook, and the second, for the hook's own children, makes it mold again.
Environment hook_before_mold();
Environment mold_behind_hook();

// A lasting private folder for this executable's links. Builds remember paths in it, so it is not in the cache.
fs::path state_folder();

// Whether `program` is autordc under any name, this copy or another.
bool is_autordc(const fs::path& program);

// The line that marks a shell script as a stand-in for autordc.
constexpr std::string_view kScriptHeader = "#!/bin/sh\n# Written by autordc.\n";

// Writes a script that runs `words` and its own arguments, unless it is there already.
void write_script(const fs::path& path, const Strings& words);

}  // namespace autordc
