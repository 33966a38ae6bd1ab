#include "autordc/commands/commands.hpp"
#include "autordc/support/cache.hpp"
#include "autordc/support/error.hpp"
#include "autordc/support/hook_folder.hpp"
#include "autordc/support/message.hpp"
#include "autordc/support/settings.hpp"
#include "autordc/toolkit/real_nvcc.hpp"

namespace autordc::commands {
namespace {

constexpr std::string_view kHelp = R"(autordc stands in for nvcc, and adds -rdc and the device link only where needed.

  autordc NVCC-ARGUMENTS...    compile and link as nvcc does
  autordc run COMMAND...       run a build, with nvcc and all links hooked
  autordc link-flags           print the flag that hooks a g++ or clang++ link
  autordc launch COMPILER...   the same for one command, as a CMake launcher
  autordc explain [--format text|json|dot] OBJECTS, ARCHIVES OR FOLDERS...
                               say which files are relocatable, and why
  autordc seal ARCHIVE [LIBRARIES...]
                               device-link a static library in place
  autordc doctor               check the toolkit, compiler, LTO, hook and cache
  autordc cache [trim|clear]   show, trim or clear the cache
  autordc fingerprint          print all that shapes an object, for ccache
  autordc help, version        (--help and --version are nvcc's)

Settings, as AUTORDC_NAME=VALUE or --autordc-name=VALUE:
  NVCC=PATH                    the real nvcc; by default the next one on PATH
  LTO=auto|on|off              link-time optimisation of joined files
  PORTABLE=1                   objects link without their source
  EXPLICIT_RDC=keep|optimize   obey -rdc=true, or treat it as "decide for me"
  DIRECT_CALLS=1               speed up virtual calls in self-contained files
  COMPILE=steps|whole          run nvcc's steps side by side, or nvcc itself
  LAUNCHER=sccache             a program to put in front of each step
  CACHE_DIR=PATH  CACHE_SIZE=2G  LOG=FILE  DISABLE=1
)";

std::string mebibytes(uint64_t bytes) { return cat(bytes >> 20U, '.', (bytes % (1U << 20U)) * 10 >> 20U, " MiB"); }

}  // namespace

int help(const Strings& /*arguments*/) {
  print(kHelp);
  return 0;
}

int show_version(const Strings& /*arguments*/) {
  print(cat("autordc ", version(), '\n'));
  return 0;
}

// Paths are left out, so that machines can share a cache.
int fingerprint(const Strings& arguments) {
  if (!arguments.empty()) throw Error("fingerprint takes no arguments");
  const Settings& chosen = settings();
  print(cat("autordc ", version(), "\nlto ", static_cast<int>(chosen.lto), ", portable ", chosen.portable,
            ", explicit-rdc ", chosen.optimize_explicit_rdc, ", direct-calls ", chosen.direct_calls, ", disable ",
            chosen.disabled, "\nprepended ", environment("NVCC_PREPEND_FLAGS"), "\nappended ",
            environment("NVCC_APPEND_FLAGS"), '\n'));
  return relay(run({.words = {real_nvcc(), "--version"}}));
}

int link_flags(const Strings& arguments) {
  if (!arguments.empty()) throw Error("link-flags takes no arguments");
  print(hook_option() + '\n');
  return 0;
}

int manage_cache(const Strings& arguments) {
  const std::string action = arguments.empty() ? "show" : join(arguments, " ");
  if (!is_one_of(action, {"show", "trim", "clear"}))
    throw Error("cache takes show, trim or clear, not '", action, '\'');
  if (!cache().usable()) {
    throw Error("the cache folder '", cache().folder().native(), "' cannot be made, or others can write to it\n",
                "fix: set AUTORDC_CACHE_DIR to a folder of your own");
  }
  if (action != "show") cache().trim(action == "clear" ? 0 : settings().cache_bytes);
  const Cache::Usage usage = cache().usage();
  print(cat("folder:  ", cache().folder().native(), "\nentries: ", usage.entries, "\nsize:    ", mebibytes(usage.bytes),
            " of ", mebibytes(settings().cache_bytes), '\n'));
  return 0;
}

}  // namespace autordc::commands
