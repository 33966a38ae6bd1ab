#include "autordc/compile/device_link_step.hpp"

#include <set>

#include "autordc/binary/archive.hpp"
#include "autordc/binary/elf_editor.hpp"
#include "autordc/binary/fatbin.hpp"
#include "autordc/binary/host_symbols.hpp"
#include "autordc/compile/finished_inputs.hpp"
#include "autordc/options/host_options.hpp"
#include "autordc/options/link_request.hpp"
#include "autordc/record/evidence.hpp"
#include "autordc/record/record.hpp"
#include "autordc/record/tripwires.hpp"
#include "autordc/support/error.hpp"
#include "autordc/support/hook_folder.hpp"
#include "autordc/support/log.hpp"
#include "autordc/support/message.hpp"
#include "autordc/toolkit/device_messages.hpp"
#include "autordc/toolkit/invocation.hpp"
#include "autordc/toolkit/registration.hpp"
#include "autordc/toolkit/resource_usage.hpp"

namespace autordc {
namespace {

// Why the user's device link is put off.
enum class OwnLink { Failed, NotWanted };

// For what only the hook can tell, the same inputs go through a link that is thrown away.
std::string messages_of_trial_link(const Context& context, NvccCommand command) {
  command.remove({"device-link", "output-file", "output-directory", "verbose", "cubin", "fatbin"})
      .add({"-nodlink", "-Xcompiler", hook_option(), "-o", context.scratch().new_folder() / "trial"});
  return run_nvcc_link(context, command).errors;
}

fs::path output_of(const NvccCommand& command) {
  return command.value("output-file").value_or(fs::path(command.value("output-directory").value_or("")) / "a_dlink.o");
}

int put_off_to_final_link(const Context& context, const NvccCommand& command, OwnLink own_link) {
  log("the device link is put off to the final link");

  // The final link is often the host compiler's, which is not told that the figures are wanted.
  if (link_request(command).shows_resource_usage)
    print_error_output(only_resource_usage(messages_of_trial_link(context, command)));

  // The empty object comes from the user's host compiler, so that it suits the other objects of the link.
  const fs::path scratch = context.scratch().new_folder();
  write_file(scratch / "deferred.c", "typedef int nothing;\n");
  NvccCommand compile = command;
  compile.remove_if([](const Argument& argument) {
    return !argument.is("compiler-bindir") && !argument.is("allow-unsupported-compiler") &&
           !argument.is("target-directory");
  });
  // clang takes its target from an option. One object without control-flow protection would take that from the whole
  // program.
  for (const std::string& option : split(replace_all(join(host_options(command), " "), "-target ", "--target="), ' ')) {
    if (starts_with_any(option, {"--target=", "-fcf-protection", "-mbranch-protection"}))
      compile.add({"-Xcompiler", option});
  }

  const Outcome outcome =
      context.run(nvcc_invocation(context, compile.add({"-c", scratch / "deferred.c", "-o", scratch / "deferred.o"})));
  if (!outcome.succeeded()) return relay(outcome);

  const MappedFile object(scratch / "deferred.o");
  elf::Editor editor(object.bytes());
  editor.add_section(kRecordSection, "", SHF_EXCLUDE);
  const std::string warning =
      "autordc put this device link off to the final link, and did not see that: add $(autordc link-flags) to it, or "
      "build with `autordc run`";
  editor.add_section(kWarningSection, warning + '\0', 0);
  if (own_link == OwnLink::Failed) add_tripwire_for_failed_device_link(editor);

  write_like_assembler(output_of(command), editor.finish());
  return 0;
}

// Calls `visit` for the object, or for each in the archive. What cannot be read is left for nvcc to judge.
void for_each_object(const std::string& path, const std::function<void(std::string_view)>& visit) {
  try {
    const MappedFile file(path);
    if (elf::is_elf(file.bytes())) visit(file.bytes());
    if (!ar::is_archive(file.bytes())) return;
    for (const ar::Member& member : ar::read(file.bytes()).members) {
      if (elf::is_elf(member.bytes)) visit(member.bytes);
    }
  } catch (const Error& error) {
    log("cannot read {}: {}", path, error.what());
  }
}

bool holds_importer(const std::string& path) {
  bool is_found = false;
  for_each_object(path, [&is_found](std::string_view bytes) {
    is_found |= std::ranges::any_of(decode_records(elf::File(bytes).contents(kRecordSection)), &Record::relocatable);
  });
  return is_found;
}

// The -dc objects that went into the device link stay as nvcc made them, so its object gets their halves of the
// tripwires. It defines a function for each of them.
void add_halves_of_inputs(const NvccCommand& command) {
  const fs::path output = output_of(command);
  if (command.has("dryrun") || !is_file(output)) return;
  const std::string object = read_file(output);
  if (!elf::is_elf(object) || elf::File(object).contents(fatbin::kLoadedSection).empty()) return;

  std::set<std::string_view> functions;
  for (const HostSymbol& symbol : read_host_symbols(object)) {
    if (symbol.defined && symbol.name.starts_with(kRegisterLinkedPrefix)) functions.insert(symbol.name);
  }
  const auto is_its_function = [&functions](const HostSymbol& symbol) { return functions.contains(symbol.name); };
  std::vector<Summary> summaries;
  for (const std::string& path : command.inputs()) {
    for_each_object(path, [&](std::string_view bytes) {
      const elf::File file(bytes);
      if (file.contents(kRecordSection).empty() && std::ranges::any_of(read_host_symbols(bytes), is_its_function))
        summaries.push_back(foreign_summary(fatbin::split_section(file.contents(fatbin::kRelocatableSection)), bytes));
    });
  }

  elf::Editor editor(object);
  if (add_owners_halves(editor, summaries)) write_like_assembler(output, editor.finish());
}

}  // namespace

bool asks_for_own_device_link(const NvccCommand& command) {
  if (!command.has_role(Role::DeviceLink)) return false;

  return NvccCommand(command).remove({"nvlink-options"}).has_role(Role::DeviceLink) ||
         !link_request(command).ignored_by_hook.empty() || std::ranges::none_of(command.inputs(), holds_importer);
}

Outcome run_nvcc_link(const Context& context, const NvccCommand& command) {
  const NvccCommand finished = with_finished_inputs(context, command);
  Command invocation = nvcc_invocation(context, finished);
  pass_link_request(command, invocation);
  invocation.errors_are_shown = true;
  invocation.environment["TMPDIR"] = context.scratch().new_folder();
  Outcome outcome = context.run(invocation);

  // Messages should name the user's files, and not our copies of them.
  const Strings copies = finished.inputs();
  const Strings originals = command.inputs();
  for (size_t input = 0; input < copies.size(); ++input)
    outcome.errors = replace_all(outcome.errors, copies[input], originals[input]);
  return outcome;
}

// With no target given, nvlink takes its default one, and only warns that it leaves the objects' code out.
bool hook_does_better(const NvccCommand& command, const Outcome& own_device_link) {
  const std::string& errors = own_device_link.errors;
  if (!command.has_role(Role::Target) && leaves_out_code(errors)) return true;
  return !own_device_link.succeeded() && (has_undefined_reference(errors) || has_elflink_error(errors));
}

int run_device_link_step(const Context& context, const NvccCommand& command) {
  if (context.settings().optimize_explicit_rdc) return put_off_to_final_link(context, command, OwnLink::NotWanted);

  Outcome outcome = run_nvcc_link(context, command);
  if (has_clash(outcome.errors)) {
    const std::string errors = messages_of_trial_link(context, command);
    if (has_clash(errors)) outcome.errors += own_messages_in(errors);
    return relay(outcome);
  }
  if (outcome.succeeded()) add_halves_of_inputs(command);
  if (!hook_does_better(command, outcome)) return relay(outcome);
  if (!outcome.succeeded()) return put_off_to_final_link(context, command, OwnLink::Failed);

  // What nvcc alone builds, warnings and all, must not come to need a hooked link.
  if (std::ranges::none_of(command.inputs(), holds_importer)) return relay(outcome);
  return put_off_to_final_link(context, command, OwnLink::NotWanted);
}

}  // namespace autordc
