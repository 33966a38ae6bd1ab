#include "autordc/link/hook.hpp"

#include "autordc/link/final_link.hpp"
#include "autordc/link/inputs/full_twins.hpp"
#include "autordc/link/libraries/borrowing.hpp"
#include "autordc/link/passes.hpp"
#include "autordc/link/report.hpp"
#include "autordc/options/words.hpp"
#include "autordc/support/hook_folder.hpp"
#include "autordc/support/log.hpp"
#include "autordc/support/message.hpp"

namespace autordc {
namespace {

// Under this one name, the hook must choose the linker by -fuse-ld itself, and keep that option from it.
HookedLink read_link(const Context& context, std::string name, Strings arguments) {
  if (name == kGccLinkerName) {
    constexpr std::string_view kChoice = "-fuse-ld=";
    const auto is_choice = [kChoice](const std::string& word) { return word.starts_with(kChoice); };
    Strings words = expand_response_files(arguments);
    name = "ld";
    for (const std::string& word : words) {
      if (is_choice(word)) name = "ld." + word.substr(kChoice.size());
    }
    if (std::erase_if(words, is_choice) > 0) arguments = std::move(words);
  }

  LinkerCommand command = parse_linker_command(arguments);
  return {context, RealLinker(context, name), std::move(arguments), std::move(command)};
}

// The linker may run more than once, and --version-script=<(...) can be read only once.
void save_piped_files(HookedLink& link) {
  Strings words = link.command.words;
  for (std::string& word : words) {
    const size_t start = word.starts_with('-') ? word.find('/') : 0;
    if (start == std::string::npos || !is_inherited_pipe(word.substr(start))) continue;

    const fs::path copy = link.context.scratch().new_folder() / "piped";
    write_file(copy, read_file(word.substr(start)));
    word.replace(start, std::string::npos, copy);
  }

  if (words == link.command.words) return;
  link.command = parse_linker_command(words);
  link.arguments = std::move(words);
}

void put_real_toolkit_in_run_paths(HookedLink& link) {
  Strings& words = link.command.words;
  for (const auto& [word, offset] : link.command.run_paths) {
    // CMake ends with a colon the run path that it replaces when it installs, and stops if it finds another there.
    if (words[word].ends_with(':')) continue;

    const std::string changed = words[word].substr(0, offset) + with_real_toolkit(words[word].substr(offset));
    if (changed == words[word]) continue;
    words[word] = changed;
    link.arguments = words;
  }
}

// Links a line that has no device code to plan. Its objects are read only if it fails, for advice.
int link_host_code(const HookedLink& link, LinkInputs& inputs) {
  const Outcome outcome = run_final_link(link, {link.arguments});
  const int status = relay(outcome);
  if (status == 0) return status;

  LinkContext context(link.context, link.command, inputs);
  read_device_code(context);
  resolve_host_symbols(context);
  report_host_failure(context, link.linker, outcome.errors);
  return status;
}

// GNU ld and gold do not look back for a member. But the object that nvcc's own device link makes refers to each member
// that went into it, and pulls them in wherever they stand. So a line in that order works with -rdc=true, and must work
// here.
bool has_passed_over_members(const LinkContext& context) {
  if (!context.linker_choice) return false;

  const Selection in_any_order(context.inputs, context.command.required_symbols);
  for (const size_t file : context.linker_choice->files) {
    for (const size_t object : context.inputs.files()[file].objects()) {
      const bool is_taken = context.linker_choice->objects.contains(object);
      if (!is_taken && in_any_order.is_linked(object) && !has(context.added_members, object)) return true;
    }
  }
  return false;
}

// Links with the copies and the glue. The errors have sources in place of the objects that were compiled into scratch.
Outcome run_changed_link(const HookedLink& link, const LinkContext& context) {
  LinkLine line = changed_line(context);
  if (line.words == link.command.words) line.words = link.arguments;

  Outcome outcome = run_final_link(link, std::move(line));
  if (outcome.errors.empty()) return outcome;
  for (const InputFile& file : context.inputs.files()) {
    if (file.object_count == 1 && is_scratch_path(file.path))
      outcome.errors = replace_all(outcome.errors, file.path, context.object_name(file.first_object));
  }
  return outcome;
}

enum class Members { AsTheLinkerTakes, InAnyOrder };

// Returns the exit status, or nothing if the link has failed and may work with members in any order.
std::optional<int> link_with_device_code(const HookedLink& link, LinkInputs& inputs, Members members) {
  LinkContext context(link.context, link.command, inputs, received_link_request());
  context.linker = &link.linker;
  context.asks_for_members = members == Members::AsTheLinkerTakes;
  HeldMessages messages;
  if (!run_passes(context) || report_broken_device_links(context)) return 1;
  report_machine_code_objects(context);

  Outcome outcome = run_changed_link(link, context);
  if (has_refused(outcome) && context.joined.member_references) {
    log("the link failed, and is tried again with all changed members forced in");
    context.forces_members = true;
    register_modules(context);
    outcome = run_changed_link(link, context);
  }
  if (has_refused(outcome) && has_passed_over_members(context)) {
    messages.drop();
    return std::nullopt;
  }

  const int status = relay(outcome);
  if (status != 0) report_host_failure(context, link.linker, outcome.errors);
  if (status == 0 && context.is_linker_mute) {
    say(Severity::Warning,
        "the linker does not say which archive members it takes, so they were chosen as if all were in one group\n"
        "fix: link with GNU ld, gold, lld or mold, and let its output through if a script starts it");
  }
  return status;
}

}  // namespace

int act_as_linker(const Context& context, const std::string& name, const Strings& arguments) {
  HookedLink link = read_link(context, name, arguments);
  if (context.settings().disabled || link.command.partial || link.command.inputs.empty())
    return link.linker.pass_through(link.arguments);

  save_piped_files(link);
  put_real_toolkit_in_run_paths(link);
  link.command.remaps_like_lld = !link.command.remaps.empty() && link.linker.kind() == LinkerKind::Lld;
  LinkInputs inputs(link.command, link.linker_folders());
  const auto brings_device_code = [&inputs](size_t object) { return inputs.brings_device_code(object); };
  if (std::ranges::none_of(inputs.all_objects(), brings_device_code) && !may_name_lent_variables(inputs))
    return link_host_code(link, inputs);

  if (const std::optional<int> status = link_with_device_code(link, inputs, Members::AsTheLinkerTakes)) return *status;

  log("the link failed, and is tried again with the members that the linker passed over");
  // The first attempt may have replaced objects and added libraries, so the files are opened again.
  LinkInputs unchanged_inputs(link.command, link.linker_folders());
  return link_with_device_code(link, unchanged_inputs, Members::InAnyOrder).value_or(1);
}

}  // namespace autordc
