// An attempt to compile the source as `nvcc -dc` does, with LTO IR in place of machine code.
#pragma once

#include "autordc/compile/verdict/source_job.hpp"
#include "autordc/twin/twin.hpp"

namespace autordc {

class RelocatableAttempt {
 public:
  // With a `side_folder`, it leaves nothing outside that folder.
  RelocatableAttempt(SourceJob& job, RdcMacro macro, const std::optional<fs::path>& side_folder = {},
                     CodeForm form = CodeForm::Full);

  Attempt& attempt() { return attempt_; }

  // Before its front ends run. See compile/objects/header_variables.hpp.
  void weaken_header_variables(SourceJob& job);
  [[nodiscard]] bool has_changed_text() const { return !weakened_.empty(); }

  // Once the attempt has succeeded.
  Record finish_record();

 private:
  const Context& context_;
  Record record_;
  Attempt attempt_;
  Strings weakened_;
};

// A second look, with __CUDACC_RDC__ defined, at a file that was compiled without that macro but may test it. It tells
// whether the macro changes the file's code, since a link may turn out to need that version.
class RdcMacroAttempt {
 public:
  explicit RdcMacroAttempt(SourceJob& job, CodeForm form = CodeForm::Full)
      : source_(job.source), relocatable_(job, RdcMacro::Defined, job.workshop.side_folder("rdc"), form) {}

  const Attempt& attempt() { return relocatable_.attempt(); }

  // Whether the preprocessor stops.
  bool is_forbidden() { return !relocatable_.attempt().reach(Stage::Text) && !attempt().was_preprocessed(); }

  // Whether the user's code can be preprocessed with the macro, and is then not that of `hidden`.
  bool differs_from(const Attempt& hidden);

  // With its record. Nothing if it does not compile.
  std::optional<std::string> object();

 private:
  std::string source_;
  RelocatableAttempt relocatable_;
};

}  // namespace autordc
