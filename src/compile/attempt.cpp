#include "autordc/compile/attempt.hpp"

#include <unistd.h>

#include "autordc/support/lifetime.hpp"
#include "autordc/toolkit/real_nvcc.hpp"

namespace autordc {
namespace {

// With these the host compiler names other files after the object, so it must see the object's true name.
bool names_files_after_output(const NvccCommand& command) {
  return std::ranges::any_of(command.arguments(), [](const Argument& argument) {
    if (argument.is_input || !(argument.option == nullptr || argument.is("compiler-options"))) return false;
    return std::ranges::any_of(
        Strings{"coverage", "-fprofile", "-gsplit-dwarf", "-fstack-usage", "-save-temps", "-fdump", "-ftime-trace",
                "-fcallgraph-info", "-fsave-optimization-record", "-MD", "-MMD", "@"},
        [&argument](const std::string& part) { return contains(argument.value, part); });
  });
}

// An output that cannot be written is nvcc's to report.
bool can_draft_elsewhere(const NvccCommand& command, const fs::path& output) {
  const bool is_writable = fs::is_other(output) || access(fs::absolute(output).parent_path().c_str(), W_OK) == 0;
  return is_writable && !fs::is_directory(output) && !(names_files_after_output(command) && !fs::is_other(output));
}

Outcome run_keeping(NvccCommand command, const fs::path& object, const fs::path& scratch) {
  if (!command.has("keep") && !command.has("save-temps"))
    command.remove({"keep-dir"}).add({"-keep", "-keep-dir", scratch});
  if (!command.has("verbose")) command.add({"-v"});
  Command invocation = command.remove({"output-file"}).add({"-o", object}).invocation(real_nvcc());
  invocation.environment["TMPDIR"] = scratch;
  invocation.errors_are_shown = true;
  return run(invocation);
}

}  // namespace

Attempt::Attempt(NvccCommand command, fs::path output)
    : output_(std::move(output)), object_(output_), is_verbose_(command.has("verbose")), transcript_("") {
  const fs::path scratch = new_scratch_folder();
  std::optional<UnfinishedFile> in_place;
  if (can_draft_elsewhere(command, output_)) {
    object_ = scratch / "object.out";
  } else if (!fs::is_directory(output_)) {
    in_place.emplace(output_);
  }
  outcome_ = run_keeping(std::move(command), object_, scratch);
  transcript_ = Transcript(outcome_.errors);
  if (in_place && outcome_.succeeded()) in_place->keep();
}

int Attempt::deliver(const std::optional<Record>& record) const {
  Outcome shown = outcome_;
  if (!is_verbose_) shown.errors = transcript_.messages();
  if (!shown.succeeded()) return relay(shown);
  if (record) shown.errors = without_mended_warnings(shown.errors);
  relay(shown);
  if (!is_file(object_)) return 0;
  const MappedFile object(object_);
  write_file_atomically(output_, record ? with_record(object.bytes(), *record) : std::string(object.bytes()));
  return 0;
}

}  // namespace autordc
