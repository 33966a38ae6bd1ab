// One nvcc command on one CUDA source, kept so that it can be judged before the user sees anything of it.
//
// An attempt may be thrown away, so its messages are held back, and its object goes to a scratch folder where that is
// possible. The caller takes it forward one stage at a time with reach(), reads its intermediate files, and calls
// deliver() on the attempt that it chooses.
//
// If all of nvcc's steps are known, the attempt is stepwise: autordc runs them itself, side by side. Otherwise nvcc
// runs whole, and reaching any stage runs the compile to its end.
#pragma once

#include "autordc/compile/steps/step_run.hpp"
#include "autordc/compile/steps/workshop.hpp"

namespace autordc {

class Attempt {
 public:
  // Nothing runs yet. `environment` is for the tools.
  Attempt(NvccCommand command, fs::path output, Workshop& workshop, Environment environment = {});

  [[nodiscard]] bool is_stepwise() const { return steps_.has_value(); }

  // Takes the host's preprocessed text from `other`, and the device's too if asked. They must be the same for both.
  void borrow_texts(const Attempt& other, bool device_texts);

  // Lets the steps up to `stage` run whenever any attempt on this source is waited for. It does not wait itself.
  void allow(Stage stage);

  // Waits for the steps up to `stage`. False if it has failed.
  bool reach(Stage stage);

  // Makes the object again, with one more option for the host compiler.
  bool redo_host_compile(const std::string& option);

  // False if nvcc stopped before its first step.
  [[nodiscard]] bool was_listed() const { return !transcript_.steps().empty(); }
  [[nodiscard]] bool was_preprocessed() const;
  [[nodiscard]] bool has_ptx() const { return steps_ && steps_->has_passed(StepKind::DeviceFrontEnd); }
  [[nodiscard]] bool has_run_whole() const { return whole_ && whole_->succeeded(); }

  // What nvcc would have printed so far, without -v.
  [[nodiscard]] Outcome outcome() const;

  // Its files are there once their stage is reached.
  [[nodiscard]] const Transcript& transcript() const { return transcript_; }
  [[nodiscard]] const fs::path& product() const { return product_; }

  // Its dependency file also lists the files that `other` has read.
  void depend_on(const Attempt& other) { append(other_texts_, other.transcript().preprocessed_texts()); }

  // Prints what nvcc would have. If it succeeded, puts `object` in place, or else the product as it is.
  int deliver(const std::optional<std::string>& object = {});

 private:
  [[nodiscard]] Command invocation(NvccCommand command) const;
  [[nodiscard]] StepOptions step_options() const;
  void list_steps();
  void run_whole();
  void write_dependency_file() const;

  NvccCommand command_;
  fs::path output_;
  fs::path product_;
  Workshop& workshop_;
  Environment environment_;
  fs::path scratch_;
  Transcript transcript_{""};
  std::optional<StepRun> steps_;
  std::optional<Outcome> whole_;
  std::vector<fs::path> other_texts_;
};

}  // namespace autordc
