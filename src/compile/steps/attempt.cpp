#include "autordc/compile/steps/attempt.hpp"

#include "autordc/options/host_options.hpp"
#include "autordc/support/error.hpp"
#include "autordc/toolkit/compile_messages.hpp"
#include "autordc/toolkit/dependency_file.hpp"
#include "autordc/toolkit/invocation.hpp"
#include "autordc/twin/recipe.hpp"

namespace autordc {
namespace {

// With these the host compiler names other files after the object, so it must see the object's true name.
bool names_files_after_output(const NvccCommand& command) {
  return has_host_option(
      command, {"coverage", "-fprofile", "-gsplit-dwarf", "-fstack-usage", "-save-temps", "-fdump", "-ftime-trace",
                "-fcallgraph-info", "-fsave-optimization-record", "-MD", "-MMD", "@"});
}

// Whether the object can be made in a scratch folder first. An output that cannot be written is nvcc's to report.
bool can_draft_elsewhere(const NvccCommand& command, const fs::path& output) {
  return can_be_written(output) && (fs::is_other(output) || !names_files_after_output(command));
}

// The shell says 126 and 127 of a program that it cannot start. ptxas ends with 255 for any error.
bool is_abnormal(const Outcome& outcome) {
  return outcome.signal != 0 || (outcome.status >= 126 && outcome.status < 255);
}

}  // namespace

Attempt::Attempt(NvccCommand command, fs::path output, Workshop& workshop, Environment environment)
    : command_(std::move(command)),
      output_(std::move(output)),
      product_(output_),
      workshop_(workshop),
      environment_(std::move(environment)),
      scratch_(workshop.scratch_folder()) {
  if (command_.has("compile") && can_draft_elsewhere(command_, output_)) product_ = scratch_ / "object.out";
  if (!keeps_files(command_)) command_.remove({"keep-dir"});
  if (!names_its_files(command_)) command_.add({"-keep", "-keep-dir", scratch_});

  // -objtemp names the intermediate files after the object.
  command_.remove({"output-file"}).add({"-o", command_.has("objdir-as-tempdir") ? output_ : product_});
  if (!workshop_.runs_nvcc_whole() || !keeps_files(command_)) list_steps();
}

Command Attempt::invocation(NvccCommand command) const {
  Command invocation = private_invocation(workshop_.context(), std::move(command));
  invocation.environment.insert(environment_.begin(), environment_.end());
  invocation.environment["TMPDIR"] = scratch_;
  invocation.errors_are_shown = true;
  return invocation;
}

StepOptions Attempt::step_options() const {
  const NvccCommand& typed = workshop_.command();
  const fs::path files_folder = command_.value("keep-dir").value_or("");
  const auto bars_lto = [](const Argument& argument) { return argument.has_route(Route::BarsLto); };
  return {.object = product_ != output_ ? std::optional(product_) : std::nullopt,
          .has_scratch_files = files_folder == scratch_,
          .origin = {.folder = fs::current_path(),
                     .scratch = is_scratch_path(files_folder.native()) ? files_folder : scratch_,
                     .seed = workshop_.seed(),
                     .gives_seed = transcript_.takes_random_seed(),
                     .keeps_lines = keeps_files(typed)},
          .unknown_option = unknown_device_option(typed, transcript_),
          .can_write_ir = std::ranges::none_of(typed.arguments(), bars_lto)};
}

void Attempt::list_steps() {
  const Outcome listing =
      workshop_.context().run(invocation(NvccCommand(command_).remove({"threads"}).add({"-dryrun"})));
  transcript_ = Transcript(listing.errors);

  for (const fs::path& file : transcript_.temporary_files(!keeps_files(command_))) workshop_.remove_at_the_end(file);

  if (!listing.succeeded()) workshop_.run_nvcc_whole("it has something to say of the command");
  if (workshop_.runs_nvcc_whole()) return;

  try {
    StepGraph graph = read_steps(transcript_);
    graph.environment.insert(environment_.begin(), environment_.end());
    steps_.emplace(workshop_.context(), std::move(graph), step_options(), workshop_.scheduler());
  } catch (const FormatError& error) {
    workshop_.run_nvcc_whole(error.what());
  }
}

void Attempt::run_whole() {
  steps_.reset();
  NvccCommand command = command_;
  if (!keeps_files(command)) command.add({"-keep"});
  if (!command.has("verbose")) command.add({"-v"});

  product_ = *command.value("output-file");
  workshop_.guard(product_);
  whole_ = workshop_.context().run(invocation(std::move(command)));
  transcript_ = Transcript(whole_->errors);
}

void Attempt::borrow_texts(const Attempt& other, bool device_texts) {
  if (steps_ && other.steps_) steps_->borrow_texts(*other.steps_, device_texts);
}

void Attempt::allow(Stage stage) {
  if (!steps_) return;
  if (stage == Stage::Product) workshop_.guard(product_);
  steps_->allow(stage);
}

// If a step dies, nvcc runs whole. It has its own words for a tool that dies, and if memory ran out, one step at a time
// may succeed.
bool Attempt::reach(Stage stage) {
  allow(stage);
  if (steps_ && steps_->reach(stage)) return true;
  if (steps_ && !is_abnormal(steps_->outcome())) return false;

  if (steps_) workshop_.run_nvcc_whole("one of its steps died");
  if (!whole_) run_whole();
  return whole_->succeeded();
}

bool Attempt::redo_host_compile(const std::string& option) {
  command_.add({"-Xcompiler", option});
  if (steps_) steps_->redo_host_compile(option);
  whole_.reset();
  return reach(Stage::Product);
}

bool Attempt::was_preprocessed() const {
  if (steps_) return steps_->has_passed(StepKind::DevicePreprocess) && steps_->has_passed(StepKind::HostPreprocess);
  return whole_ && transcript_.is_past_preprocessing();
}

Outcome Attempt::outcome() const {
  Outcome outcome = steps_ ? steps_->outcome() : whole_.value_or(Outcome());
  if (!steps_) outcome.errors.clear();
  outcome.errors.insert(0, transcript_.messages());
  return outcome;
}

void Attempt::write_dependency_file() const {
  const std::optional<fs::path> path = transcript_.dependency_file();
  if (!path) return;

  std::vector<fs::path> texts = transcript_.preprocessed_texts();
  append(texts, other_texts_);
  write_through_links(*path, dependency_file(command_, texts));
}

int Attempt::deliver(const std::optional<std::string>& object) {
  bool succeeded = reach(Stage::Product);
  if (!object && steps_ && steps_->renew_messages()) succeeded = reach(Stage::Product);
  if ((steps_ || !other_texts_.empty()) && was_preprocessed()) write_dependency_file();

  Outcome shown = command_.has("verbose") ? *whole_ : outcome();
  if (object) shown.errors = without_mended_warnings(shown.errors);
  const int status = relay(shown);
  if (!succeeded || !is_file(product_)) return status;

  // It is the host compiler that writes nvcc's object. Where it has done so here, a link that it has left must stay.
  const std::string bytes = object ? *object : read_file(product_);
  if (product_ == output_) {
    write_through_links(output_, bytes);
  } else if (transcript_.has_clang_as_host()) {
    write_file_atomically(output_, bytes);
  } else {
    write_like_assembler(output_, bytes);
  }
  workshop_.note_delivery();
  return 0;
}

}  // namespace autordc
