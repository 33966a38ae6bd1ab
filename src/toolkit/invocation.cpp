#include "autordc/toolkit/invocation.hpp"

namespace autordc {

Command nvcc_invocation(const Context& context, const NvccCommand& command) {
  return command.invocation(context.nvcc().path, context.scratch());
}

void show_to_observers(const Context& context, const NvccCommand& command) {
  if (!context.nvcc().program) return;

  Command invocation = nvcc_invocation(context, command);
  invocation.environment["NVCC_APPEND_FLAGS"] = "--version";
  context.run(invocation);
}

Command private_invocation(const Context& context, NvccCommand command) {
  if (context.nvcc().program) command.move_inputs_to_options_file();
  return nvcc_invocation(context, command);
}

}  // namespace autordc
