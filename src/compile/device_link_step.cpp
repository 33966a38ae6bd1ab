#include "autordc/compile/device_link_step.hpp"

#include "autordc/binary/archive.hpp"
#include "autordc/binary/elf_editor.hpp"
#include "autordc/compile/finished_inputs.hpp"
#include "autordc/options/link_request.hpp"
#include "autordc/record/record.hpp"
#include "autordc/record/tripwires.hpp"
#include "autordc/support/error.hpp"
#include "autordc/support/hook_folder.hpp"
#include "autordc/support/lifetime.hpp"
#include "autordc/support/log.hpp"
#include "autordc/support/settings.hpp"
#include "autordc/toolkit/real_nvcc.hpp"

namespace autordc {
namespace {

enum class OwnLink { Failed, NotWanted };

int put_off_to_final_link(const NvccCommand& command, OwnLink own_link) {
  log("the device link is put off to the final link");
  const fs::path scratch = new_scratch_folder();
  write_file(scratch / "deferred.c", "typedef int nothing;\n");
  NvccCommand compile = command;
  compile.remove_if([](const Argument& argument) {
    return !argument.is("compiler-bindir") && !argument.is("allow-unsupported-compiler") &&
           !argument.is("target-directory");
  });
  // One object without control-flow protection would take it from the whole program.
  for (const std::string& option : split(replace_all(join(command.values("compiler-options"), " "), ",", " "), ' ')) {
    if (starts_with_any(option, {"-fcf-protection", "-mbranch-protection"})) compile.add({"-Xcompiler", option});
  }

  const Outcome outcome =
      run(compile.add({"-c", scratch / "deferred.c", "-o", scratch / "deferred.o"}).invocation(real_nvcc()));
  if (!outcome.succeeded()) return relay(outcome);
  const MappedFile object(scratch / "deferred.o");
  elf::Editor editor(object.bytes());
  editor.add_section(kRecordSection, "", SHF_EXCLUDE);
  editor.add_section(kWarningSection,
                     cat("autordc put this device link off to the final link, and did not see that: add ",
                         "$(autordc link-flags) to it, or build with `autordc run`", '\0'),
                     0);
  if (own_link == OwnLink::Failed) add_tripwire_for_failed_device_link(editor);
  const fs::path usual = fs::path(command.value("output-directory").value_or("")) / "a_dlink.o";
  write_file_atomically(command.value("output-file").value_or(usual), editor.finish());
  return 0;
}

bool holds_importer(const std::string& path) {
  const auto is_importer = [](std::string_view bytes) {
    return elf::is_elf(bytes) &&
           std::ranges::any_of(decode_records(elf::File(bytes).contents(kRecordSection)), &Record::relocatable);
  };
  try {
    const MappedFile file(path);
    if (!ar::is_archive(file.bytes())) return is_importer(file.bytes());
    return std::ranges::any_of(ar::read(file.bytes()).members, is_importer, &ar::Member::bytes);
  } catch (const Error&) {
    return false;
  }
}

// Advice comes from the hook, so the same inputs go through a link that is thrown away.
std::string advice_for(NvccCommand command) {
  command.remove({"device-link", "output-file", "output-directory", "verbose", "cubin", "fatbin"})
      .add({"-nodlink", "-Xcompiler", hook_option(), "-o", new_scratch_folder() / "trial"});
  const std::string errors = run_nvcc_link(command).errors;
  if (!has_clash(errors)) return {};
  std::string advice;
  bool is_ours = false;
  for (std::string_view rest = errors; !rest.empty();) {
    const std::string_view line = take_line(rest);
    is_ours = line.starts_with("autordc:") || (is_ours && line.starts_with(' '));
    if (is_ours) advice += cat(line, '\n');
  }
  return advice;
}

}  // namespace

bool asks_for_own_device_link(const NvccCommand& command) {
  if (!command.has_role(Role::DeviceLink)) return false;
  return NvccCommand(command).remove({"nvlink-options"}).has_role(Role::DeviceLink) ||
         !link_request(command).ignored_by_hook.empty() || std::ranges::none_of(command.inputs(), holds_importer);
}

Outcome run_nvcc_link(const NvccCommand& command) {
  const NvccCommand finished = with_finished_inputs(command);
  Command invocation = finished.invocation(real_nvcc());
  pass_link_request(command, invocation);
  invocation.errors_are_shown = true;
  invocation.environment["TMPDIR"] = new_scratch_folder();
  Outcome outcome = run(invocation);

  const Strings copies = finished.inputs();
  const Strings originals = command.inputs();
  for (size_t input = 0; input < copies.size(); ++input)
    outcome.errors = replace_all(outcome.errors, copies[input], originals[input]);
  return outcome;
}

// With no target given, nvlink takes its default one, and only warns that it leaves the objects' code out.
bool hook_does_better(const NvccCommand& command, const Outcome& own_device_link) {
  const std::string& errors = own_device_link.errors;
  if (!command.has_role(Role::Target) && contains(errors, "SM Arch ('")) return true;
  return !own_device_link.succeeded() && (contains(errors, "Undefined reference to '") || contains(errors, "elfLink"));
}

bool has_clash(std::string_view errors) {
  return contains(errors, "Multiple definition of '") || contains(errors, "too much global constant data");
}

int run_device_link_step(const NvccCommand& command) {
  if (settings().optimize_explicit_rdc) return put_off_to_final_link(command, OwnLink::NotWanted);

  Outcome outcome = run_nvcc_link(command);
  if (has_clash(outcome.errors)) {
    outcome.errors += advice_for(command);
    return relay(outcome);
  }
  if (!hook_does_better(command, outcome)) return relay(outcome);
  if (!outcome.succeeded()) return put_off_to_final_link(command, OwnLink::Failed);

  // What nvcc alone builds, warnings and all, must not come to need a hooked link.
  if (std::ranges::none_of(command.inputs(), holds_importer)) return relay(outcome);
  return put_off_to_final_link(command, OwnLink::NotWanted);
}

}  // namespace autordc
