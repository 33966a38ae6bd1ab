#include "autordc/link/report.hpp"

#include <array>
#include <set>

#include "autordc/advice/advice.hpp"
#include "autordc/advice/note.hpp"
#include "autordc/binary/symbol_names.hpp"
#include "autordc/link/device/module_names.hpp"
#include "autordc/link/refusals.hpp"
#include "autordc/support/error.hpp"
#include "autordc/support/log.hpp"
#include "autordc/support/message.hpp"
#include "autordc/toolkit/device_messages.hpp"

namespace autordc {
namespace {

// What gcc and clang call an object that they compile and link in one command.
bool is_compilers_scratch(const fs::path& path, const fs::path& source) {
  const std::string name = path.filename();
  const auto is_random_after = [&name](std::string_view start) {
    return name.starts_with(start) && name.size() == start.size() + std::string_view("XXXXXX.o").size();
  };

  std::error_code ignored;
  return is_same_file(path.parent_path(), fs::temp_directory_path(ignored)) &&
         (is_random_after("cc") || is_random_after(source.stem().native() + '-'));
}

advice::File describe_file(const LinkContext& context, size_t object) {
  LinkInputs& inputs = context.inputs;
  const InputFile& file = inputs.file_of(object);
  const std::optional<std::string> source = inputs.source_name(object);
  advice::File described{.name = context.object_name(object),
                         .source = source,
                         .container = {},
                         .position = inputs.objects()[object].file,
                         .is_shared_library = inputs.is_shared_library(object),
                         .is_linked = context.selection->is_linked(object),
                         .bytes = inputs.bytes(object),
                         .symbols = inputs.symbols(object),
                         .records = {}};
  if (file.kind == InputKind::Archive) described.container = file.path;
  if (file.kind == InputKind::Object && source && is_compilers_scratch(file.path, *source)) described.name = *source;
  return described;
}

advice::Link describe_link(const LinkContext& context) {
  advice::Link link{{}, context.command.library_folders};
  try {
    append(link.library_folders, context.toolkit().library_folders);
  } catch (const Error& error) {  // A link of host code may run where there is no toolkit.
    log("advice without the toolkit's libraries: {}", error.what());
  }

  for (const size_t object : context.inputs.all_objects()) link.files.push_back(describe_file(context, object));
  for (const plan::Unit& unit : context.units) {
    if (unit.origin) continue;
    advice::File& file = link.files[unit.object];
    file.is_relocatable |= unit.build != plan::Build::WholeProgram;
    if (!unit.record) continue;
    file.records.push_back(&*unit.record);
    file.source = unit.record->source;
  }

  for (const Library& library : context.libraries) {
    for (const LentFile& file : library.lending.files)
      link.files[library.object].lent_code.push_back(&file.record.twin->summary);
  }
  for (const Glue& glue : context.joined.glue) link.joined_code_bytes += glue.bytes.size();
  return link;
}

advice::IslandMember describe_member(const LinkContext& context, const codegen::ModuleJob& job, size_t index) {
  const plan::Unit& unit = context.units[index];
  return {unit.name,
          unit.object,
          unit.code(),
          unit.targets,
          job.targets_lacked_by(index),
          unit.record ? std::optional(unit.record->toolkit_version) : std::nullopt,
          unit.build == plan::Build::DeviceRuntime};
}

void warn_of_private_copies(const LinkContext& context) {
  if (context.plan.variables_defined_nowhere.empty()) return;

  const advice::Link link = describe_link(context);
  std::set<std::string_view> named;
  for (const plan::Island& island : context.plan.islands)
    named.insert(island.copies_made_one.begin(), island.copies_made_one.end());
  for (const plan::Need& need : context.plan.variables_defined_nowhere) {
    if (named.insert(name_before_link(need.symbol)).second)
      say(Severity::Warning, advice::for_private_copy(link, context.units[need.unit].object, need.symbol));
  }
}

// The linker would name these, but does not run after a failed device link.
void report_lost_inputs(const LinkInputs& inputs) {
  for (const std::string& name : inputs.not_found()) {
    const char* fix =
        name.starts_with("-l") ? "add its folder to the link with -L" : "correct its path, or build it first";
    say(Severity::Error, fmt::format("cannot find {}\nfix: {}", name, fix));
  }
  for (const std::string& problem : inputs.unreadable())
    say(Severity::Error, fmt::format("cannot read {}\nfix: build or fetch it again", problem));
}

void report_failure(const LinkContext& context, const codegen::ModuleJob& job, const std::string& errors) {
  print_error_output(with_names_demangled(errors));
  if (!context.inputs.not_found().empty() && has_undefined_reference(errors)) return;

  advice::DeviceFailure failure{errors, {}, context.toolkit().version};
  Strings names;
  for (const size_t unit : job.module.files) {
    failure.members.push_back(describe_member(context, job, unit));
    names.push_back(context.units[unit].name);
  }

  const Strings messages = advice::for_device_link(describe_link(context), failure);
  for (const std::string& message : messages) say(Severity::Error, message);
  if (messages.empty()) say(Severity::Error, "the device link of these files failed: " + advice::some_of(names, 6));
}

void log_plan(const LinkContext& context) {
  const plan::Plan& plan = context.plan;
  for (size_t unit = 0; unit < plan.modes.size(); ++unit) {
    if (plan.modes[unit] == plan::Mode::Unlinked) continue;
    std::string mode(plan::name_of(plan.modes[unit]));
    if (plan.promoted_for[unit]) mode += ", for " + demangle(*plan.promoted_for[unit]);
    log("{}: {}", context.units[unit].name, mode);
  }
  for (const auto& [unit, why] : context.overrides.left_apart)
    log("{}: no guess joins it: {}", context.units[unit].name, why);
  for (const plan::Edge& edge : plan.edges)
    log("{} joins {} for {}", context.units[edge.user].name, context.units[edge.provider].name, demangle(edge.symbol));
}

}  // namespace

void report_plan(const LinkContext& context) {
  warn_of_private_copies(context);
  for (const plan::Unit& unit : context.units) {
    if (unit.unset_variable.empty()) continue;
    say(Severity::Warning, fmt::format("{} reads its own copy of {}, which nothing sets\n"
                                       "with __CUDACC_RDC__ it would be extern, but nothing in this link defines it\n"
                                       "fix: link the static library or the object that defines it",
                                       unit.name, unit.unset_variable));
  }

  if (!context.built.empty() && !context.request.ignored_by_hook.empty()) {
    say(Severity::Warning, fmt::format("the device link chooses its own inputs and kernels, and ignores -Xnvlink {}\n"
                                       "fix: remove that, and name any library on the link line itself",
                                       join(context.request.ignored_by_hook, " ")));
  }
  if (logging()) log_plan(context);
}

bool report_refusals(const LinkContext& context) {
  const std::vector<Refusal> refusals = find_refusals(context);
  for (const Refusal& refusal : refusals) say(Severity::Error, refusal.text);
  return !refusals.empty();
}

bool report_device_failures(const LinkContext& context) {
  constexpr size_t kMostModules = 10;
  size_t failed = 0;
  for (const BuiltModule& built : context.built) {
    if (built.code || built.is_left_to_loader) continue;
    if (++failed <= kMostModules) report_failure(context, built.job, built.failure->errors);
  }

  if (failed > kMostModules)
    say(Severity::Error, fmt::format("the device links of {} more files failed", failed - kMostModules));
  if (failed > 0) report_lost_inputs(context.inputs);
  return failed > 0;
}

void report_host_failure(const LinkContext& context, const RealLinker& linker, std::string_view errors) {
  advice::Link link = describe_link(context);
  link.can_move_device_code = linker.kind() != LinkerKind::Other;
  for (const std::string& message : advice::for_host_link(link, errors)) say(Severity::Note, message);
}

}  // namespace autordc
