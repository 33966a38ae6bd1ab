#include "autordc/compile/host_link.hpp"

#include "autordc/support/hash.hpp"
#include "autordc/toolkit/invocation.hpp"
#include "autordc/toolkit/transcript.hpp"

namespace autordc {
namespace {

constexpr size_t kMostShellBytes = 100'000;

struct HostLink {
  std::string shell_command;  // Empty if nvcc has more to do or to say.
  std::string path;
  std::string library_path;

  static auto fields(auto& self) { return std::tie(self.shell_command, self.path, self.library_path); }
};

HostLink ask_nvcc(const Context& context, NvccCommand command) {
  const Outcome outcome = context.run(nvcc_invocation(context, command.add({"-dryrun"})));
  const Transcript transcript(outcome.errors);
  const Strings& steps = transcript.shell_commands();

  if (!outcome.succeeded() || !transcript.messages().empty() || steps.size() != 1) return {};
  if (is_scratch_path(steps[0]) || steps[0].size() > kMostShellBytes) return {};
  return {steps[0], transcript.variable("PATH"), transcript.variable("LD_LIBRARY_PATH")};
}

}  // namespace

std::optional<Command> direct_host_link(const Context& context, const NvccCommand& command) {
  const bool is_simple = !command.has("run") && !command.has("verbose") && !command.has("time") &&
                         !command.has("lib") && std::ranges::none_of(command.inputs(), is_scratch_path);
  const std::optional<fs::path>& nvcc = context.nvcc().program;
  if (!is_simple || !context.cache().usable() || !nvcc) return std::nullopt;

  Hasher key;
  key.add("host link").add(context.toolkit().identity).add(read_file(nvcc->parent_path() / "nvcc.profile"));
  key.add(fs::current_path().native());
  for (const Argument& argument : command.arguments()) key.add(argument.spelling);
  for (const char* name : {"PATH", "LD_LIBRARY_PATH", "LIBRARIES", "NVCC_CCBIN"}) key.add(environment(name));

  const std::optional<HostLink> known = context.cache().recall<HostLink>(key.digest());
  const HostLink link = known ? *known : ask_nvcc(context, command);
  if (link.shell_command.empty()) return std::nullopt;
  if (!known) context.cache().store(key.digest(), serialize(link));

  return Command{.words = {"/bin/sh", "-c", "exec " + link.shell_command},
                 .environment = {{"PATH", link.path}, {"LD_LIBRARY_PATH", link.library_path}}};
}

}  // namespace autordc
