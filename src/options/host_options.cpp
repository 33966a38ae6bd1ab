#include "autordc/options/host_options.hpp"

namespace autordc {

Strings host_options(const NvccCommand& command) {
  Strings words;
  for (const Argument& argument : command.arguments()) {
    if (argument.is("compiler-options")) append(words, split(replace_all(argument.value, ",", " "), ' '));
    if (!argument.is_input && argument.option == nullptr) words.push_back(argument.value);
  }
  return words;
}

bool has_host_option(const NvccCommand& command, std::initializer_list<std::string_view> parts) {
  const std::string options = join(host_options(command), " ");
  return std::ranges::any_of(parts, [&options](std::string_view part) { return contains(options, part); });
}

HostLto host_lto_of(const NvccCommand& command) {
  if (!has_host_option(command, {"-flto"})) return HostLto::None;

  const bool is_kept = has_host_option(
      command, {"-flto=thin", "-fwhole-program-vtables", "-fvirtual-function-elimination", "-fsanitize=cfi"});
  return is_kept ? HostLto::KeepIfPossible : HostLto::Drop;
}

// The host compiler obeys the last such option, and nvcc puts those that it forwards after all of -Xcompiler.
NvccCommand without_host_lto(NvccCommand command) {
  if (host_lto_of(command) == HostLto::None) return command;

  command.remove_if(
      [](const Argument& argument) { return argument.option == nullptr && argument.value.starts_with("-flto"); });
  return command.add_last({"-Xcompiler", "-fno-lto"});
}

}  // namespace autordc
