#include "autordc/link/hook.hpp"

#include "autordc/link/host/link_line.hpp"
#include "autordc/link/passes.hpp"
#include "autordc/link/report.hpp"
#include "autordc/options/words.hpp"
#include "autordc/support/error.hpp"
#include "autordc/support/hook_folder.hpp"
#include "autordc/support/lifetime.hpp"
#include "autordc/support/process.hpp"
#include "autordc/support/settings.hpp"

namespace autordc {
namespace {

// Where the compiler would have looked next: gcc passes its folders in COMPILER_PATH, and clang looks beside itself.
std::string real_linker(const std::string& name) {
  Strings folders = split(environment("COMPILER_PATH"), ':');
  const std::optional<fs::path> driver = link_driver();
  if (driver && contains(driver->filename().native(), "clang")) folders.push_back(driver->parent_path());
  append(folders, program_folders());
  for (const std::string& folder : folders) {
    if (const fs::path path = fs::path(folder) / name; is_program(path) && !is_autordc(path)) return path;
  }
  throw Error("cannot find the linker ", name, "\nfix: install it, or put its folder on PATH");
}

// A command line past the system's limit came in a response file, and must leave in one.
Strings within_limit(const Strings& words) {
  constexpr size_t kMostBytes = 100'000;
  const std::string text = response_file(words);
  if (text.size() < kMostBytes) return words;
  const fs::path file = new_scratch_folder() / "linker.rsp";
  write_file(file, text);
  return {'@' + file.native()};
}

Outcome run_linker(const std::string& linker, Strings words, const std::string& output) {
  words.insert(words.begin(), linker);
  UnfinishedFile product(output);
  Outcome outcome =
      run({.words = std::move(words), .capture = Capture::Errors, .errors_are_shown = true, .foreground = true});
  if (outcome.signal == 0) product.keep();
  return outcome;
}

int link_host_code(const std::string& linker, const Strings& arguments, const LinkerCommand& command,
                   LinkInputs& inputs) {
  const Outcome outcome = run_linker(linker, arguments, command.output);
  const int status = relay(outcome);
  if (status == 0) return status;

  LinkContext context(command, inputs);
  read_device_code(context);
  resolve_host_symbols(context);
  report_host_failure(context, outcome.errors);
  return status;
}

int link_with_device_code(const std::string& linker, const Strings& arguments, const LinkerCommand& command,
                          LinkInputs& inputs) {
  LinkContext context(command, inputs, received_link_request());
  if (!run_passes(context)) return 1;

  const LinkLine line(context, context.joined);
  Outcome outcome = run_linker(linker, line.is_changed() ? within_limit(line.words()) : arguments, command.output);
  outcome.errors = line.with_users_names(outcome.errors);
  for (const std::string& listing : command.listings) {
    if (line.is_changed() && is_file(listing) && !listing.starts_with("/dev/"))
      write_file_atomically(listing, line.with_original_paths(read_file(listing)));
  }
  const int status = relay(outcome);
  if (status != 0) report_host_failure(context, outcome.errors);
  return status;
}

}  // namespace

int act_as_linker(const std::string& name, const Strings& arguments) {
  const std::string linker = real_linker(name);
  const LinkerCommand command = parse_linker_command(arguments);
  if (settings().disabled || command.partial || command.inputs.empty()) {
    Strings words{linker};
    append(words, arguments);
    become(words);
  }
  LinkInputs inputs(command);
  bool has_device_code = false;
  for (size_t object = 0; object < inputs.objects().size() && !has_device_code; ++object)
    has_device_code = inputs.brings_device_code(object);
  return (has_device_code ? link_with_device_code : link_host_code)(linker, arguments, command, inputs);
}

}  // namespace autordc
