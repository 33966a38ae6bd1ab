// The steps of one compile, as `nvcc -dryrun` lists them, joined into a graph by the files that each reads and writes.
//
// transcript.hpp shows such a listing. There ptxas names a.ptx, which is cicc's output, so it needs that step. A step
// that is not understood could have a hidden input, and be run too soon. So anything unclear is an error here, and the
// caller then lets nvcc run whole.
#pragma once

#include "autordc/support/process.hpp"
#include "autordc/toolkit/transcript.hpp"

namespace autordc {

// When several can start, they do so in this order.
enum class StepKind {
  DevicePreprocess,
  HostPreprocess,
  Dependencies,  // nvcc does this one itself.
  HostFrontEnd,
  DeviceFrontEnd,
  Assemble,
  Pack,
  HostCompile,
};

struct Step : ListedStep {
  StepKind kind;
  std::optional<std::string> output{};  // For a target of PTX, ptxas only checks the text.
  std::vector<size_t> needs{};          // Earlier steps.

  [[nodiscard]] bool is_front_end() const { return kind == StepKind::HostFrontEnd || kind == StepKind::DeviceFrontEnd; }
  [[nodiscard]] bool writes_ir() const { return has("-olto") || has("-lto"); }
};

struct StepGraph {
  std::vector<Step> steps;  // In nvcc's order, which is that of their messages too.
  Environment environment;

  // A front end names private symbols after the module ID. One step works that out, and the others read it.
  size_t module_id_writer = 0;
  std::optional<size_t> host_compile{};
  std::optional<size_t> stub_writer{};  // The device front end whose *.stub.c the host compiler includes.

  // The first of its kind, which must be there.
  [[nodiscard]] const Step& step_of(StepKind kind) const { return *std::ranges::find(steps, kind, &Step::kind); }
  [[nodiscard]] fs::path host_text() const { return *step_of(StepKind::HostFrontEnd).output; }
  [[nodiscard]] fs::path embedded_fatbin() const { return *step_of(StepKind::Pack).output; }
  [[nodiscard]] bool is_for_clang() const { return step_of(StepKind::HostFrontEnd).has("--clang"); }
  [[nodiscard]] fs::path stub() const { return steps.at(stub_writer.value()).value_of("--stub_file_name"); }

  // Whether it only checks the PTX of a fatbin, which is a twin. A link that takes that assembles it anyway.
  [[nodiscard]] bool is_idle(const Step& step) const { return !host_compile && !step.output; }

  [[nodiscard]] std::string variable(const std::string& name) const;
};

// Throws FormatError, with the reason, unless the toolkit and every step are known.
StepGraph read_steps(const Transcript& listing);

// A front end's command, changed to write the module ID to its file, or to read it from there.
std::string with_writing_module_id(std::string_view shell);
std::string without_writing_module_id(std::string_view shell);

// `shell` with the file that `option` names changed to `path`, which must be plain.
std::string with_file(const Step& step, std::string_view shell, std::string_view option, const fs::path& path);

}  // namespace autordc
