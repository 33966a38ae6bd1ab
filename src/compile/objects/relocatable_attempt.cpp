#include "autordc/compile/objects/relocatable_attempt.hpp"

#include "autordc/binary/host_symbols.hpp"
#include "autordc/compile/objects/header_variables.hpp"
#include "autordc/record/evidence.hpp"
#include "autordc/support/error.hpp"
#include "autordc/support/log.hpp"

namespace autordc {
namespace {

NvccCommand command_for(const SourceJob& job, const Record& record, RdcMacro macro,
                        const std::optional<fs::path>& side_folder) {
  NvccCommand command = job.command;

  // Nobody reads the errors of a second look, so an #error may as well end it.
  if (side_folder) command = confined_to(job.command, *side_folder).add({"-Xcompiler", "-Wfatal-errors"});
  return relocatable_object_command(std::move(command), record, macro);
}

std::string digest_of_own_code(const Attempt& attempt) {
  return digest_sources(attempt.transcript(), all_texts(attempt.transcript())).own_code;
}

}  // namespace

RelocatableAttempt::RelocatableAttempt(SourceJob& job, RdcMacro macro, const std::optional<fs::path>& side_folder,
                                       CodeForm form)
    : context_(job.context),
      record_(in_form(job.start_record(), form)),
      attempt_(command_for(job, record_, macro, side_folder), side_folder ? *side_folder / "object.o" : job.output,
               job.workshop) {
  record_.relocatable = true;
  record_.hides_rdc_macro = macro == RdcMacro::Hidden;
}

void RelocatableAttempt::weaken_header_variables(SourceJob& job) {
  weakened_ = autordc::weaken_header_variables(job, attempt_);
}

// -flto may have come where the command does not show it.
Record RelocatableAttempt::finish_record() {
  const bool is_ir = has_host_ir(MappedFile(attempt_.product()).bytes());
  if (is_ir && !attempt_.redo_host_compile("-fno-lto"))
    throw Error("the host compiler fails with -fno-lto\n{}", trim(attempt_.outcome().errors));

  record_.summary = relocatable_summary(context_, attempt_.transcript(), attempt_.product());
  note_weakened(weakened_, record_.summary);
  return record_;
}

bool RdcMacroAttempt::differs_from(const Attempt& hidden) {
  return relocatable_.attempt().reach(Stage::Text) && digest_of_own_code(attempt()) != digest_of_own_code(hidden);
}

std::optional<std::string> RdcMacroAttempt::object() {
  log("{}: compiling it with __CUDACC_RDC__ too, as its code depends on that", source_);
  if (!relocatable_.attempt().reach(Stage::Product) || !is_file(attempt().product())) return std::nullopt;
  return with_record(MappedFile(attempt().product()).bytes(), relocatable_.finish_record());
}

}  // namespace autordc
