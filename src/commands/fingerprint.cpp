// For ccache: all that shapes an object, beside its command and its sources.
#include "autordc/commands/commands.hpp"
#include "autordc/support/error.hpp"
#include "autordc/support/message.hpp"

namespace autordc::commands {

// The toolkit's path is left out, so that machines can share a cache.
int fingerprint(const Context& context, const Strings& arguments) {
  if (!arguments.empty()) throw Error("fingerprint takes no arguments");

  // A new setting does not compile here until it is printed or passed over.
  const auto& [nvcc, lto, tuning_file, portable, optimize_explicit_rdc, direct_calls, shared, runs_nvcc_whole, launcher,
               cache_folder, cache_bytes, disabled] = context.settings();
  print(fmt::format(
      "autordc {}, build {}\n"
      "lto {}, portable {:d}, explicit-rdc {:d}, direct-calls {:d}, whole {:d}, launcher {:d}, disable {:d}\n",
      version(), build_id(), static_cast<int>(lto), portable, optimize_explicit_rdc, direct_calls, runs_nvcc_whole,
      launcher.has_value(), disabled));

  // nvcc adds these to its steps.
  for (const char* name : {"NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS", "NVCC_CCBIN", "INCLUDES", "SYSTEM_INCLUDES",
                           "CUDAFE_FLAGS", "PTXAS_FLAGS"})
    print(fmt::format("{}={}\n", name, environment(name)));
  return relay(context.run({.words = {context.nvcc().path, "--version"}}));
}

}  // namespace autordc::commands
