// For ccache: all that shapes an object, beside its command and its sources.
#include "autordc/commands/commands.hpp"
#include "autordc/support/error.hpp"
#include "autordc/support/message.hpp"

namespace autordc::commands {

// Paths are left out, so that machines can share a cache.
int fingerprint(const Context& context, const Strings& arguments) {
  if (!arguments.empty()) throw Error("fingerprint takes no arguments");
  const Settings& chosen = context.settings();
  print(cat("autordc ", version(), "\nlto ", static_cast<int>(chosen.lto), ", portable ", chosen.portable,
            ", explicit-rdc ", chosen.optimize_explicit_rdc, ", direct-calls ", chosen.direct_calls, ", disable ",
            chosen.disabled, "\nprepended ", environment("NVCC_PREPEND_FLAGS"), "\nappended ",
            environment("NVCC_APPEND_FLAGS"), '\n'));
  return relay(context.run({.words = {context.nvcc().path, "--version"}}));
}

}  // namespace autordc::commands
