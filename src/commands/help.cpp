// What autordc says of itself.
#include "autordc/commands/commands.hpp"
#include "autordc/support/message.hpp"

namespace autordc::commands {
namespace {

constexpr std::string_view kHelp = R"(autordc stands in for nvcc, and adds -rdc and the device link only where needed.

  autordc NVCC-ARGUMENTS...    compile and link as nvcc does
  autordc run COMMAND...       run a build, with nvcc and all links hooked
  autordc link-flags           print the flag that hooks a g++ or clang++ link
  autordc launch COMPILER...   the same for one command, as a CMake launcher
  autordc explain [--format text|json|dot] OBJECTS, ARCHIVES OR FOLDERS...
                               say which files are relocatable, and why
  autordc tune PROGRAM ARGS... time its kernels, and write down the fastest code
  autordc seal ARCHIVE [LIBS]  device-link a static library in place
  autordc doctor [-ccbin CXX]  check the toolkit, compiler, LTO, hook and cache
  autordc cache [trim|clear]   show, trim or clear the cache
  autordc fingerprint          print all that shapes an object, for ccache
  autordc help, version        (--help and --version are nvcc's)

Settings, as AUTORDC_NAME=VALUE or --autordc-name=VALUE:
)";

}  // namespace

int help(const Context& /*context*/, const Strings& /*arguments*/) {
  print(kHelp);
  print(settings_help());
  return 0;
}

int show_version(const Context& /*context*/, const Strings& /*arguments*/) {
  print(fmt::format("autordc {}\n", version()));
  return 0;
}

}  // namespace autordc::commands
