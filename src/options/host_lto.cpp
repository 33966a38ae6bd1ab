#include "autordc/options/host_lto.hpp"

namespace autordc {

HostLto host_lto_of(const NvccCommand& command) {
  HostLto lto = HostLto::None;
  for (const Argument& argument : command.arguments()) {
    const bool is_hosts = !argument.is_input && (argument.option == nullptr || argument.is("compiler-options"));
    if (!is_hosts || !contains(argument.value, "-flto")) continue;
    lto = std::max(lto, contains(argument.value, "-flto=thin") ? HostLto::Thin : HostLto::Full);
  }
  return lto;
}

// The host compiler obeys the last such option, and nvcc puts those that it forwards after all of -Xcompiler.
NvccCommand without_host_lto(NvccCommand command) {
  if (host_lto_of(command) == HostLto::None) return command;

  command.remove_if(
      [](const Argument& argument) { return argument.option == nullptr && argument.value.starts_with("-flto"); });
  return command.add_last({"-Xcompiler", "-fno-lto"});
}

}  // namespace autordc
