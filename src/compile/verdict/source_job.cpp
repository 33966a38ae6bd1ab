#include "autordc/compile/verdict/source_job.hpp"

#include "autordc/toolkit/invocation.hpp"
#include "autordc/twin/movable.hpp"
#include "autordc/twin/recipe.hpp"

namespace autordc {

bool SourceJob::may_test_rdc_macro(const Attempt& hidden) {
  if (!names_rdc_macro) names_rdc_macro = autordc::may_test_rdc_macro(hidden.transcript());
  return *names_rdc_macro;
}

std::optional<fs::path> SourceJob::root(const Transcript& transcript) const {
  if (!workshop.is_reproducible()) return std::nullopt;
  return project_root(transcript, source);
}

Record SourceJob::start_record() const {
  // An nvcc that runs whole has listed only the steps before its failure.
  Transcript transcript = whole.transcript();
  if (!whole.is_stepwise() && !whole.has_run_whole()) {
    const Command listing = private_invocation(context, NvccCommand(command).add({"-dryrun"}));
    transcript = Transcript(context.run(listing).errors);
  }

  Record record;
  record.source = is_scratch_path(source) ? "<stdin>" : source;
  record.toolkit_version = transcript.toolkit_version();
  record.has_rdc_meaning = has_rdc_meaning;
  record.uses_openmp = has(transcript.device_passes()[0].preprocessor_words, "-fopenmp");
  record.targets = transcript.targets();
  record.options = code_options(command, transcript, context.settings().lto);

  // sccache does not know that one run of cicc can write both IR and PTX, and would lose the IR.
  record.options.has_draft_ptx =
      record.options.allows_lto() && (context.launcher().empty() || workshop.runs_nvcc_whole());
  return record;
}

}  // namespace autordc
