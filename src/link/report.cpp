#include "autordc/link/report.hpp"

#include <array>
#include <set>

#include "autordc/advice/advice.hpp"
#include "autordc/advice/note.hpp"
#include "autordc/binary/elf.hpp"
#include "autordc/binary/symbol_names.hpp"
#include "autordc/link/device/module_names.hpp"
#include "autordc/link/refusals.hpp"
#include "autordc/support/error.hpp"
#include "autordc/support/log.hpp"
#include "autordc/support/message.hpp"
#include "autordc/toolkit/device_messages.hpp"

namespace autordc {
namespace {

// In an object that nvcc made, the symbol table names only a scratch file.
std::string source_name_in(std::string_view bytes) {
  try {
    const std::string_view source = elf::is_elf(bytes) ? elf::File(bytes).source_name() : "";
    return contains(source, "cudafe1") || source.starts_with("tmpxft_") ? "" : std::string(source);
  } catch (const FormatError&) {
    return {};
  }
}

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

advice::File describe_file(const LinkContext& context, size_t index) {
  LinkInputs& inputs = context.inputs;
  const InputFile& file = inputs.file_of(index);
  const Object& object = inputs.objects()[index];
  const bool is_shared = file.kind == InputKind::SharedLibrary;
  const std::string source = is_shared ? "" : source_name_in(object.bytes);
  const bool is_scratch = file.kind == InputKind::Object && !source.empty() && is_compilers_scratch(file.path, source);

  return {.name = is_scratch ? source : context.object_name(index),
          .source = source,
          .container = file.kind == InputKind::Archive ? file.path : "",
          .position = object.file,
          .is_shared_library = is_shared,
          .is_linked = context.selection->is_linked(index),
          .bytes = object.bytes,
          .symbols = inputs.symbols(index),
          .records = {}};
}

// A link of host code may run where there is no toolkit.
Strings library_folders(const LinkContext& context) {
  Strings folders = context.command.library_folders;
  try {
    append(folders, context.toolkit().library_folders);
  } catch (const Error& error) {
    log("advice without the toolkit's libraries: {}", error.what());
  }
  return folders;
}

advice::Link describe_link(const LinkContext& context) {
  advice::Link link{{}, library_folders(context)};
  for (size_t object = 0; object < context.inputs.objects().size(); ++object)
    link.files.push_back(describe_file(context, object));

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
          unit.record ? unit.record->toolkit_version : "",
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
    say(Severity::Error, fmt::format("cannot find {}\nfix: {}", name,
                                     name.starts_with("-l") ? "add its folder to the link with -L"
                                                            : "correct its path, or build it first"));
  }
  for (const std::string& problem : inputs.unreadable())
    say(Severity::Error, fmt::format("cannot read {}\nfix: build or fetch it again", problem));
}

std::string member_names(const codegen::ModuleJob& job) {
  Strings names;
  for (const size_t unit : job.module.files) names.push_back(job.units.at(unit).name);
  return advice::some_of(names, 6);
}

void report_failure(const LinkContext& context, const codegen::ModuleJob& job, const std::string& errors) {
  print_error_output(with_names_demangled(errors));
  if (!context.inputs.not_found().empty() && has_undefined_reference(errors)) return;

  advice::DeviceFailure failure{errors, {}, context.toolkit().version};
  for (const size_t unit : job.module.files) failure.members.push_back(describe_member(context, job, unit));
  const Strings messages = advice::for_device_link(describe_link(context), failure);
  for (const std::string& message : messages) say(Severity::Error, message);
  if (messages.empty())
    say(Severity::Error, fmt::format("the device link of these files failed: {}", member_names(job)));
}

}  // namespace

std::string_view mode_name(plan::Mode mode) {
  constexpr std::array kNames{"unlinked", "whole-program", "lender", "promoted", "relocatable"};
  return kNames.at(static_cast<size_t>(mode));
}

void report_plan(const LinkContext& context) {
  const plan::Plan& plan = context.plan;
  warn_of_private_copies(context);

  for (size_t unit = 0; unit < context.units.size(); ++unit) {
    if (context.units[unit].unset_variable.empty()) continue;
    say(Severity::Warning, fmt::format("{} reads its own copy of {}, which nothing sets\n"
                                       "with __CUDACC_RDC__ it would be extern, but nothing in this link defines it\n"
                                       "fix: link the static library or the object that defines it",
                                       context.units[unit].name, context.units[unit].unset_variable));
  }

  if (!context.built.empty() && !context.request.ignored_by_hook.empty()) {
    say(Severity::Warning, fmt::format("the device link chooses its own inputs and kernels, and ignores -Xnvlink {}\n"
                                       "fix: remove that, and name any library on the link line itself",
                                       join(context.request.ignored_by_hook, " ")));
  }

  if (!logging()) return;
  for (size_t unit = 0; unit < plan.modes.size(); ++unit) {
    if (plan.modes[unit] == plan::Mode::Unlinked) continue;
    const std::string_view cause = plan.promoted_for[unit];
    log("{}: {}{}{}", context.units[unit].name, mode_name(plan.modes[unit]), cause.empty() ? "" : ", for ",
        demangle(cause));
  }
  for (const auto& [unit, why] : context.overrides.left_apart)
    log("{}: no guess joins it: {}", context.units[unit].name, why);
  for (const plan::Edge& edge : plan.edges) {
    log("{} joins {} for {}", context.units[edge.user].name, context.units[edge.provider].name, demangle(edge.symbol));
  }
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
