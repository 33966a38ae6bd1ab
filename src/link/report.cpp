#include "autordc/link/report.hpp"

#include <array>
#include <set>

#include "autordc/advice/advice.hpp"
#include "autordc/advice/note.hpp"
#include "autordc/binary/elf.hpp"
#include "autordc/support/error.hpp"
#include "autordc/support/log.hpp"
#include "autordc/support/message.hpp"
#include "autordc/toolkit/toolkit.hpp"

namespace autordc {
namespace {

// In an object that nvcc made, the symbol table names only a scratch file.
std::string source_of(std::string_view bytes) {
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

advice::File describe_file(const Analysis& analysis, size_t index) {
  LinkInputs& inputs = analysis.inputs();
  const InputFile& file = inputs.file_of(index);
  const Object& object = inputs.objects()[index];
  const bool is_shared = file.kind == InputKind::SharedLibrary;
  const std::string source = is_shared ? "" : source_of(object.bytes);
  const bool is_scratch = file.kind == InputKind::Object && !source.empty() && is_compilers_scratch(file.path, source);
  return {.name = is_scratch ? source : analysis.object_name(index),
          .source = source,
          .container = file.kind == InputKind::Archive ? file.path : "",
          .position = object.file,
          .is_shared_library = is_shared,
          .is_linked = analysis.selection().is_linked(index),
          .bytes = object.bytes,
          .symbols = inputs.symbols(index),
          .records = {}};
}

// A link of host code may run where there is no toolkit.
Strings library_folders(const LinkerCommand& command) {
  Strings folders = command.library_folders;
  try {
    append(folders, toolkit().library_folders);
  } catch (const Error& error) {
    log("advice without the toolkit's libraries: ", error.what());
  }
  return folders;
}

advice::Link describe_link(const Analysis& analysis) {
  advice::Link link{{}, library_folders(analysis.command())};
  for (size_t object = 0; object < analysis.inputs().objects().size(); ++object)
    link.files.push_back(describe_file(analysis, object));
  for (const DeviceUnit& unit : analysis.units()) {
    advice::File& file = link.files[unit.object];
    file.is_relocatable |= unit.build != plan::Build::WholeProgram;
    if (!unit.record) continue;
    file.records.push_back(&*unit.record);
    file.source = unit.record->source;
  }
  return link;
}

advice::IslandMember describe_member(const Analysis& analysis, const IslandJob& job, const Member& member) {
  const DeviceUnit& unit = analysis.units()[member.unit];
  std::vector<Target> missing = job.targets;
  std::erase_if(missing, [&member](const Target& target) { return member.source_for(target).has_value(); });
  return {member.name,    unit.object, member.code,
          member.targets, missing,     unit.record ? unit.record->toolkit_version : ""};
}

void warn_of_private_copies(const Analysis& analysis) {
  if (analysis.plan().homeless_variables.empty()) return;
  const advice::Link link = describe_link(analysis);
  std::set<std::string_view> named;
  for (const plan::Need& need : analysis.plan().homeless_variables) {
    if (named.insert(need.symbol).second)
      say(Severity::Warning, advice::for_private_copy(link, analysis.units()[need.unit].object, need.symbol));
  }
}

// nvlink quotes mangled names.
std::string with_names_demangled(std::string_view errors) {
  std::string text;
  for (size_t open = errors.find("'_Z"); open != std::string_view::npos; open = errors.find("'_Z")) {
    const size_t close = std::min(errors.size(), errors.find('\'', open + 1));
    text += cat(errors.substr(0, open + 1), demangle(errors.substr(open + 1, close - open - 1)));
    errors.remove_prefix(close);
  }
  return text.append(errors);
}

// The linker would name these, but does not run after a failed device link.
void report_lost_inputs(const LinkInputs& inputs) {
  for (const std::string& name : inputs.not_found()) {
    say(Severity::Error,
        cat("cannot find ", name, "\nfix: ",
            name.starts_with("-l") ? "add its folder to the link with -L" : "correct its path, or build it first"));
  }
  for (const std::string& problem : inputs.unreadable())
    say(Severity::Error, cat("cannot read ", problem, "\nfix: build or fetch it again"));
}

std::string member_names(const IslandJob& job) {
  Strings names;
  for (const Member& member : job.members) names.push_back(member.name);
  return advice::some_of(names, 6);
}

}  // namespace

std::string_view mode_name(plan::Mode mode) {
  constexpr std::array kNames{"unlinked", "whole-program", "lender", "promoted", "relocatable"};
  return kNames.at(static_cast<size_t>(mode));
}

void report_plan(const Analysis& analysis) {
  const plan::Plan& plan = analysis.plan();
  warn_of_private_copies(analysis);
  for (const size_t unit : plan.dropped_pointer_joins) {
    say(Severity::Warning, cat("calls through pointers may cross between ", analysis.unit_name(unit),
                               " and another file, ", "which cannot be joined\n", analysis.units()[unit].twin_error));
  }
  if (!logging()) return;
  for (size_t unit = 0; unit < plan.modes.size(); ++unit) {
    if (plan.modes[unit] == plan::Mode::Unlinked) continue;
    const std::string_view cause = plan.promoted_for[unit];
    log(analysis.unit_name(unit), ": ", mode_name(plan.modes[unit]), cause.empty() ? "" : ", for ", demangle(cause));
  }
  for (const plan::Edge& edge : plan.edges) {
    log(analysis.unit_name(edge.user), " joins ", analysis.unit_name(edge.provider), " for ", demangle(edge.symbol));
  }
}

bool report_obstacles(const Analysis& analysis) {
  std::set<size_t> reported;
  for (const plan::Obstacle& obstacle : analysis.plan().obstacles) {
    if (!reported.insert(obstacle.unit).second) continue;
    const std::string name = analysis.unit_name(obstacle.unit);
    const std::string symbol = demangle(obstacle.symbol);
    say(Severity::Error, cat(obstacle.user ? cat(analysis.unit_name(*obstacle.user), " needs ", symbol, " from ", name,
                                                 ", which cannot be used")
                                           : cat(name, " must join a device link for ", symbol, ", and cannot"),
                             '\n', analysis.units()[obstacle.unit].twin_error));
  }
  return !reported.empty();
}

void warn_of_dropped_join(const IslandJob& job, std::string_view errors) {
  say(Severity::Warning,
      cat("calls through pointers may cross between these files, which cannot be joined: ", member_names(job), '\n',
          trim(with_names_demangled(errors)), "\nfix: if such calls do cross, mend that error"));
}

void report_device_failure(const Analysis& analysis, const IslandJob& job, const std::string& errors) {
  print_error_output(with_names_demangled(errors));
  report_lost_inputs(analysis.inputs());
  if (!analysis.inputs().not_found().empty() && contains(errors, "Undefined reference")) return;
  advice::DeviceFailure failure{errors, {}, toolkit().version};
  for (const Member& member : job.members) failure.members.push_back(describe_member(analysis, job, member));
  const Strings messages = advice::for_device_link(describe_link(analysis), failure);
  for (const std::string& message : messages) say(Severity::Error, message);
  if (messages.empty()) say(Severity::Error, cat("the device link of these files failed: ", member_names(job)));
}

void report_host_failure(const Analysis& analysis, std::string_view errors) {
  for (const std::string& message : advice::for_host_link(describe_link(analysis), errors))
    say(Severity::Note, message);
}

}  // namespace autordc
