#include "autordc/compile/steps/workshop.hpp"

#include "autordc/options/host_options.hpp"
#include "autordc/support/hash.hpp"
#include "autordc/support/log.hpp"
#include "autordc/support/message.hpp"

namespace autordc {
namespace {

std::optional<size_t> threads_of(const NvccCommand& command) {
  const std::optional<std::string> threads = command.value("threads");
  return threads ? std::optional(leading_number(*threads)) : std::nullopt;
}

// The reasons that can be seen before nvcc is asked for its steps. Attempt finds the others in the listing.
std::optional<std::string> reason_to_run_whole(const Context& context, const NvccCommand& command) {
  if (context.settings().runs_nvcc_whole) return "of AUTORDC_COMPILE=whole";
  if (!context.nvcc().program)
    return fmt::format("{} is a wrapper, which may do anything", context.nvcc().path.native());

  for (const Argument& argument : command.arguments()) {
    if (argument.has_role(Role::InsideNvcc)) return fmt::format("nvcc acts on {} itself", argument.spelling[0]);
  }

  if (has_host_option(command, {"-MD", "-MMD", "-MF", "-MJ", "-save-temps", "--serialize-diagnostics", "@"}))
    return "the host compiler's steps may all write one file";

  const std::optional<std::string> dependencies = command.value("dependency-output");
  if (dependencies && !can_be_written(*dependencies)) return fmt::format("{} cannot be written", *dependencies);
  return std::nullopt;
}

}  // namespace

bool keeps_files(const NvccCommand& command) { return command.has("keep") || command.has("save-temps"); }

bool names_its_files(const NvccCommand& command) { return keeps_files(command) || command.has("objdir-as-tempdir"); }

Workshop::Workshop(const Context& context, const NvccCommand& command, fs::path output)
    : context_(context),
      command_(command),
      source_(command.inputs()[0]),
      output_(std::move(output)),
      is_reproducible_(command.has("objdir-as-tempdir") || (keeps_files(command) && command.has("frandom-seed"))),
      has_debug_information_(command.has("debug") || command.has("device-debug") || has_host_option(command, {"-g"})),
      scheduler_(threads_of(command)) {
  Hasher seed;
  seed.add(fs::current_path().native());
  for (const Argument& argument : command.arguments()) seed.add(argument.spelling);
  seed_ = seed.digest().substr(0, 7);

  if (const auto reason = reason_to_run_whole(context, command)) run_nvcc_whole(*reason);
}

Workshop::~Workshop() {
  std::error_code ignored;
  for (const fs::path& path : leftovers_) fs::remove_all(path, ignored);
}

void Workshop::run_nvcc_whole(std::string_view reason) {
  if (std::exchange(runs_nvcc_whole_, true)) return;

  log("{}: nvcc runs whole, because {}", source_, reason);
  if (!context_.launcher().empty())
    say(Severity::Warning,
        fmt::format("{} is compiled without AUTORDC_LAUNCHER\nnvcc runs whole, because {}", source_, reason));
}

void Workshop::guard(const fs::path& product) {
  if (product == output_ && !unfinished_) unfinished_.emplace(output_);
}

void Workshop::note_delivery() {
  if (unfinished_) unfinished_->keep();
}

// A launcher's cache hashes each tool's arguments, so with one the folder must have the same name in every build.
fs::path Workshop::scratch_folder() {
  if (context_.launcher().empty()) return context_.scratch().new_folder();
  return context_.scratch().new_folder_named(fmt::format("{}-{}", seed_, folder_count_++));
}

fs::path Workshop::side_folder(std::string_view purpose) {
  fs::path beside = fmt::format("{}.autordc-{}", output_.native(), purpose);
  if (!is_reproducible_ || !has_debug_information_ || !can_be_written(output_) || !make_private_folder(beside))
    return scratch_folder();

  remove_at_the_end(beside);
  return beside;
}

}  // namespace autordc
