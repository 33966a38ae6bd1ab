#include "autordc/compile/cmake_probe.hpp"

#include "autordc/support/hook_folder.hpp"
#include "autordc/toolkit/invocation.hpp"
#include "autordc/toolkit/transcript.hpp"

namespace autordc {
namespace {

// The script lives in CMake's build tree, one folder above the probe's own, which CMake may remove.
fs::path write_launcher(const std::string& host_compiler, const Transcript& transcript) {
  const std::optional<fs::path> compiler = find_program(host_compiler, split(transcript.variable("PATH"), ':'));
  fs::path launcher = fs::current_path().parent_path() / "autordc-host-link";
  write_script(launcher, {own_executable(), "launch", compiler.value_or(host_compiler)});
  return launcher;
}

// CMake copies each -lX on the linker's line into the links of other languages' targets that hold CUDA code,
// and passes an X that starts with a dash as an option.
std::string with_hook_as_library(std::string_view text) {
  std::string changed;
  for (const std::string_view line : lines_of(text)) {
    changed += line;
    if (contains(line, " -m") && contains(line, " -lc ")) changed += " -l" + hook_option();
    changed += '\n';
  }
  return changed;
}

}  // namespace

bool is_cmake_identification(const NvccCommand& command) {
  return command.has("verbose") && command.inputs() == Strings{"CMakeCUDACompilerId.cu"};
}

int answer_cmake_identification(const Context& context, const NvccCommand& command) {
  Outcome outcome = context.run(nvcc_invocation(context, command));
  const Transcript transcript(outcome.errors);
  outcome.errors = with_host_linker(outcome.errors,
                                    [&](const std::string& compiler) { return write_launcher(compiler, transcript); });
  return relay(outcome);
}

int launch_host_link(const Context& context, const Strings& words) {
  const auto names_probe = [](const std::string& word) { return contains(word, "CMakeCUDACompilerABI"); };
  if (!has(words, "-v") || std::ranges::none_of(words, names_probe)) {
    Strings hooked = words;
    hooked.insert(hooked.begin() + 1, hook_option());
    context.become(hooked, hook_before_mold());
  }

  Outcome outcome = context.run({.words = words});
  outcome.errors = with_hook_as_library(outcome.errors);
  return relay(outcome);
}

}  // namespace autordc
