// One program with three faces: nvcc, the linker hook, and autordc's own commands.
#include <map>

#include "autordc/commands/commands.hpp"
#include "autordc/compile/nvcc_pass.hpp"
#include "autordc/link/hook.hpp"
#include "autordc/support/error.hpp"
#include "autordc/support/guardian.hpp"
#include "autordc/support/hook_folder.hpp"
#include "autordc/support/log.hpp"
#include "autordc/support/message.hpp"
#include "autordc/support/settings.hpp"
#include "autordc/support/signals.hpp"

namespace autordc {
namespace {

// nvcc takes no input without an extension, so these words are free.
const std::map<std::string, int (*)(const Context&, const Strings&)> kOwnCommands{
    {"run", commands::run_build},
    {"link-flags", commands::link_flags},
    {"launch", commands::launch},
    {"explain", commands::explain},
    {"seal", commands::seal},
    {"doctor", commands::doctor},
    {"cache", commands::manage_cache},
    {"fingerprint", commands::fingerprint},
    {"tune", commands::tune_program},
    {"help", commands::help},
    {"version", commands::show_version},
};

int dispatch(const std::string& name, const Strings& words, Environment& settings) {
  const bool is_hook = has(linker_names(), name);
  const Strings arguments = is_hook ? words : take_setting_options(words, settings);
  log_to(log_file(settings));

  SystemRunner runner;
  const Context context(settings, runner);
  if (is_hook) return act_as_linker(context, name, arguments);

  if (arguments.empty() || !kOwnCommands.contains(arguments[0])) return act_as_nvcc(context, arguments);
  return kOwnCommands.at(arguments[0])(context, {arguments.begin() + 1, arguments.end()});
}

int run_to_the_end(const std::string& name, const Strings& words) {
  Environment settings = settings_in_environment();
  int status = 1;
  int signal = 0;
  try {
    status = dispatch(name, words, settings);
  } catch (const Interrupted& interruption) {
    signal = interruption.signal;
  } catch (const std::exception& error) {
    log_to(log_file(settings));  // The error may be in a later option.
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
