#include "autordc/link/report.hpp"

#include <array>
#include <set>

#include "autordc/advice/advice.hpp"
#include "autordc/binary/elf.hpp"
#include "autordc/support/error.hpp"
#include "autordc/support/log.hpp"
#include "autordc/support/message.hpp"

namespace autordc {
namespace {

std::string source_of(std::string_view bytes) {
  try {
    return elf::is_elf(bytes) ? std::string(elf::File(bytes).source_name()) : "";
  } catch (const FormatError&) {
    return {};
  }
}

advice::Link describe_link(const Analysis& analysis) {
  LinkInputs& inputs = analysis.inputs();
  advice::Link link{{}, analysis.command().words};
  for (size_t object = 0; object < inputs.objects().size(); ++object) {
    const InputFile& file = inputs.file_of(object);
    const bool is_shared = file.kind == InputKind::SharedLibrary;
    link.files.push_back({.name = analysis.object_name(object),
                          .source = is_shared ? "" : source_of(inputs.objects()[object].bytes),
                          .container = file.kind == InputKind::Archive ? file.path : "",
                          .position = inputs.objects()[object].file,
                          .is_shared_library = is_shared,
                          .is_linked = analysis.selection().is_linked(object),
                          .bytes = inputs.objects()[object].bytes,
                          .symbols = inputs.symbols(object),
                          .records = {}});
  }
  for (const DeviceUnit& unit : analysis.units()) {
    advice::File& file = link.files[unit.object];
    file.is_relocatable |= unit.build != plan::Build::WholeProgram;
    if (!unit.record) continue;
    file.records.push_back(&*unit.record);
    file.source = unit.record->source;
  }
  return link;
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

std::string member_names(const IslandJob& job) {
  constexpr size_t kMostNames = 6;
  Strings names;
  for (const Member& member : job.members) {
    if (names.size() < kMostNames) names.push_back(member.name);
  }
  return cat(join(names, ", "),
             job.members.size() > kMostNames ? cat(" and ", job.members.size() - kMostNames, " more") : "");
}

}  // namespace

std::string_view mode_name(plan::Mode mode) {
  constexpr std::array kNames{"unlinked", "whole-program", "lender", "promoted", "relocatable"};
  return kNames.at(static_cast<size_t>(mode));
}

void report_plan(const Analysis& analysis) {
  const plan::Plan& plan = analysis.plan();
  std::set<std::string_view> named;
  for (const plan::Need& need : plan.homeless_variables) {
    if (!named.insert(need.symbol).second) continue;
    say(Severity::Warning,
        cat("no file in this link defines the device variable ", demangle(need.symbol), '\n',
            analysis.unit_name(need.unit), " declares it extern, and gets a copy of its own, as with nvcc\n",
            "fix: add the file that defines it to the link, or remove `extern`"));
  }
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
  for (const std::string& problem : analysis.inputs().unreadable()) say(Severity::Error, cat("cannot read ", problem));
  advice::DeviceFailure failure{errors, {}};
  for (const Member& member : job.members) {
    const std::optional<Record>& record = analysis.units()[member.unit].record;
    failure.members.push_back({member.name, member.code, member.targets, record ? record->toolkit_version : ""});
  }
  const Strings messages = advice::for_device_link(describe_link(analysis), failure);
  for (const std::string& message : messages) say(Severity::Error, message);
  if (messages.empty()) say(Severity::Error, cat("the device link of these files failed: ", member_names(job)));
}

void report_host_failure(const Analysis& analysis, std::string_view errors) {
  for (const std::string& message : advice::for_host_link(describe_link(analysis), errors))
    say(Severity::Note, message);
}

}  // namespace autordc
