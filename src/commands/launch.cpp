// The two ways to send one command through autordc: a flag for a host compiler's link, and a launcher.
#include "autordc/commands/commands.hpp"
#include "autordc/compile/cmake_probe.hpp"
#include "autordc/compile/nvcc_pass.hpp"
#include "autordc/support/error.hpp"
#include "autordc/support/hook_folder.hpp"
#include "autordc/support/message.hpp"

namespace autordc::commands {

int link_flags(const Context& /*context*/, const Strings& arguments) {
  if (!arguments.empty()) throw Error("link-flags takes no arguments");
  print(hook_option() + '\n');
  return 0;
}

// The arguments are a compiler, nvcc or the host's, and its own.
int launch(const Context& context, const Strings& arguments) {
  if (arguments.empty()) throw Error("launch needs a compiler and its arguments, as in: autordc launch g++ a.o");
  const std::string& compiler = arguments[0];
  const Strings rest(arguments.begin() + 1, arguments.end());

  if (const std::optional<fs::path> path = find_program(compiler); path && is_autordc(*path))
    return act_as_nvcc(context, rest);
  if (fs::path(compiler).filename() == "nvcc")
    return act_as_nvcc(context.with_settings({{"AUTORDC_NVCC", compiler}}), rest);
  return launch_host_link(context, arguments);
}

}  // namespace autordc::commands
