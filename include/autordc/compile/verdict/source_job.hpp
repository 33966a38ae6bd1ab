// One CUDA source on its way to an object.
#pragma once

#include "autordc/compile/steps/attempt.hpp"
#include "autordc/record/record.hpp"

namespace autordc {

struct SourceJob {
  SourceJob(const Context& run_context, NvccCommand nvcc_command, fs::path object, bool asked_for_rdc)
      : context(run_context),
        command(std::move(nvcc_command)),
        source(command.inputs()[0]),
        output(std::move(object)),
        has_rdc_meaning(asked_for_rdc),
        workshop(context, command, output),
        whole(command, output, workshop) {}

  const Context& context;
  NvccCommand command;  // It has -c, and no option that asks for rdc.
  std::string source;
  fs::path output;
  bool has_rdc_meaning;  // The user asked for rdc, and left the mode to autordc.
  Workshop workshop;
  Attempt whole;                          // The whole-program attempt, which is the command as it was typed.
  std::optional<bool> forbids_rdc_macro;  // Once that has been tried.
  std::optional<bool> names_rdc_macro;    // Once that has been looked for.

  // Whether any file of the user's may test __CUDACC_RDC__. `hidden` has been preprocessed without that macro.
  bool may_test_rdc_macro(const Attempt& hidden);

  // The folder that the object must not hold, if the user has asked for the same object in any.
  [[nodiscard]] std::optional<fs::path> root(const Transcript& transcript) const;

  // All but the summary. It needs only the list of steps.
  [[nodiscard]] Record start_record() const;
};

}  // namespace autordc
