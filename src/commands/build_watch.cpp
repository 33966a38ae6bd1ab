// Tells the user of `autordc run` when the build has found the real nvcc by a way of its own.
//
// nvcc leaves no trace of who started it, so the build's processes are looked at now and then. That cannot see into a
// server that the build only talks to, such as Bazel's.
#include "autordc/commands/build.hpp"
#include "autordc/compile/nvcc_pass.hpp"
#include "autordc/support/message.hpp"

namespace autordc::commands {
namespace {

bool names_cuda_source(const Strings& words) {
  return std::ranges::any_of(words, [](const std::string& word) {
    return word.ends_with(".cu") || is_one_of(word, {"cu", "-x=cu"});
  });
}

struct Sightings {
  bool has_own_compile = false;
  std::optional<fs::path> bare_nvcc;  // One that has compiled without autordc.

  void look_below(const std::string& top) {
    for (Strings waiting{top}; !waiting.empty();) {
      const fs::path process = "/proc/" + waiting.back();
      waiting.pop_back();

      const fs::path program = real_path(process / "exe");
      if (program != own_executable() && program.filename() != "nvcc") {
        append(waiting, children_of(process));
      } else if (names_cuda_source(read_process_list(process / "cmdline", '\0'))) {
        note_compile(process, program);
      }
    }
  }

  // A process is autordc until its exec, so only one that has started a step counts. If it has just ended, it shows no
  // variables.
  void note_compile(const fs::path& process, const fs::path& program) {
    if (children_of(process).empty()) return;

    const Strings variables = read_process_list(process / "environ", '\0');
    if (program == own_executable() || has(variables, fmt::format("{}=1", kForwardedVariable))) {
      has_own_compile = true;
    } else if (!variables.empty()) {
      bare_nvcc = program;
    }
  }
};

}  // namespace

int run_and_watch(const Context& context, const Strings& words, const Environment& variables) {
  Sightings seen;
  const int status = run_as_child(context, words, variables, [&seen](pid_t command) {
    seen.look_below(std::to_string(command));
    return !seen.has_own_compile;
  });

  if (!seen.has_own_compile && seen.bare_nvcc) {
    say(Severity::Warning,
        fmt::format("the build ran {} itself, and no CUDA compile was seen to come to autordc\n"
                    "it names nvcc by a path of its own, or remembers one from an earlier configuration\n"
                    "fix: configure it afresh under `autordc run`, or give it autordc as its CUDA compiler",
                    seen.bare_nvcc->native()));
  }
  return status;
}

}  // namespace autordc::commands
