// The flag that sends a host compiler's link through the hook.
#include "autordc/commands/commands.hpp"
#include "autordc/support/error.hpp"
#include "autordc/support/hook_folder.hpp"
#include "autordc/support/message.hpp"

namespace autordc::commands {

int link_flags(const Context& /*context*/, const Strings& arguments) {
  if (!arguments.empty()) throw Error("link-flags takes no arguments");
  print(hook_option() + '\n');
  return 0;
}

}  // namespace autordc::commands
