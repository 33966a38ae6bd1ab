// One program with three faces: nvcc, the linker hook, and autordc's own commands.
#include <map>

#include "autordc/commands/commands.hpp"
#include "autordc/compile/cmake_probe.hpp"
#include "autordc/compile/nvcc_pass.hpp"
#include "autordc/link/hook.hpp"
#include "autordc/support/error.hpp"
#include "autordc/support/hook_folder.hpp"
#include "autordc/support/lifetime.hpp"
#include "autordc/support/message.hpp"
#include "autordc/support/settings.hpp"

namespace autordc {
namespace {

// For a build tool's launcher setting: `words` is a compiler, nvcc or the host's, and its arguments.
int launch(const Strings& words) {
  if (words.empty()) throw Error("launch needs a compiler and its arguments, as in: autordc launch g++ a.o");
  const bool is_nvcc = fs::path(words[0]).filename() == "nvcc";
  const std::optional<fs::path> compiler = find_program(words[0]);
  const bool is_own = compiler && is_autordc(*compiler);
  if (!is_nvcc && !is_own) return launch_host_link(words);
  if (!is_own) setenv("AUTORDC_NVCC", words[0].c_str(), 1);
  return act_as_nvcc({words.begin() + 1, words.end()});
}

// nvcc takes no input without an extension, so these words are free.
const std::map<std::string, int (*)(const Strings&)>& own_commands() {
  static const std::map<std::string, int (*)(const Strings&)> table{{"run", commands::run_build},
                                                                    {"link-flags", commands::link_flags},
                                                                    {"explain", commands::explain},
                                                                    {"seal", commands::seal},
                                                                    {"doctor", commands::doctor},
                                                                    {"cache", commands::manage_cache},
                                                                    {"help", commands::help},
                                                                    {"version", commands::show_version},
                                                                    {"launch", launch},
                                                                    {"fingerprint", commands::fingerprint}};
  return table;
}

int dispatch(const std::string& name, const Strings& words) {
  if (has(linker_names(), name)) return act_as_linker(name, words);
  const Strings arguments = export_setting_options(words);
  const auto command = arguments.empty() ? own_commands().end() : own_commands().find(arguments[0]);
  if (command == own_commands().end()) return act_as_nvcc(arguments);
  return command->second({arguments.begin() + 1, arguments.end()});
}

int run_to_the_end(const std::string& name, const Strings& words) {
  int status = 1;
  int signal = 0;
  try {
    status = dispatch(name, words);
  } catch (const Interrupted& interruption) {
    signal = interruption.signal;
  } catch (const std::exception& error) {
    say(Severity::Error, error.what());
  }
  if (const int received = clean_up()) signal = received;
  if (signal != 0) die_by_signal(signal);
  return status;
}

}  // namespace
}  // namespace autordc

int main(int count, char** words) {
  if (count < 1) return 1;
  return autordc::run_to_the_end(std::filesystem::path(words[0]).filename(), {words + 1, words + count});
}
