#include "autordc/compile/device_link_step.hpp"

#include "autordc/binary/elf_editor.hpp"
#include "autordc/record/record.hpp"
#include "autordc/support/lifetime.hpp"
#include "autordc/support/log.hpp"
#include "autordc/support/settings.hpp"
#include "autordc/toolkit/real_nvcc.hpp"

namespace autordc {
namespace {

int write_empty_object(const NvccCommand& command) {
  const fs::path scratch = new_scratch_folder();
  write_file(scratch / "deferred.c", "typedef int nothing;\n");
  NvccCommand compile = command;
  compile.remove_if([](const Argument& argument) {
    return !argument.is("compiler-bindir") && !argument.is("allow-unsupported-compiler") &&
           !argument.is("target-directory");
  });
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
  const fs::path usual = fs::path(command.value("output-directory").value_or("")) / "a_dlink.o";
  write_file_atomically(command.value("output-file").value_or(usual), editor.finish());
  return 0;
}

}  // namespace

int run_device_link_step(const NvccCommand& command) {
  if (!settings().optimize_explicit_rdc) {
    Command invocation = command.invocation(real_nvcc());
    invocation.errors_are_shown = true;
    const Outcome outcome = run(invocation);
    if (outcome.succeeded() || !contains(outcome.errors, "Undefined reference to '")) return relay(outcome);
  }
  log("the device link is put off to the final link");
  return write_empty_object(command);
}

}  // namespace autordc
