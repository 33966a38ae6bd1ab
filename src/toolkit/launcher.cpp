#include "autordc/toolkit/launcher.hpp"

#include "autordc/support/error.hpp"
#include "autordc/support/files.hpp"

namespace autordc {

Strings find_launcher(const Settings& settings) {
  if (!settings.launcher) return {};

  const std::string& name = *settings.launcher;
  if (const std::optional<fs::path> path = find_program(name)) return {fs::absolute(*path)};
  throw Error("AUTORDC_LAUNCHER names {}, which is not a program\nfix: install it, or unset that setting", name);
}

// sccache finds a tool's input by its place before "-o FILE", and restores only the outputs that it knows of.
std::string with_launcher(const Strings& launcher, const Step& step, const std::string& shell) {
  const bool has_known_outputs = step.output && !step.has("-olto") && !step.has("--tile_bc_file_name");
  const bool is_known = step.kind == StepKind::HostCompile || is_one_of(step.tool(), {"cudafe++", "cicc", "ptxas"});
  if (launcher.empty() || !is_known || !has_known_outputs) return shell;

  std::string changed = shell;
  if (step.kind == StepKind::DeviceFrontEnd && step.input()) {
    const std::string input = '"' + *step.input() + '"';
    changed = replace_all(changed, input, "");
    changed.insert(changed.rfind(" -o "), ' ' + input);
  }
  return fmt::format("{} {}", shell_line(launcher), changed);
}

}  // namespace autordc
