#include "autordc/link/tuning/apply.hpp"

#include <ranges>

#include "autordc/codegen/module_code.hpp"
#include "autordc/link/device/launch_limits.hpp"
#include "autordc/link/lto_report.hpp"
#include "autordc/link/tuning/kernels.hpp"
#include "autordc/support/message.hpp"
#include "autordc/support/parallel.hpp"

namespace autordc {
namespace {

using tuning::Entry;

struct Match {
  const Entry* entry;  // It has a method.
  tuning::Kernel kernel;
};

// By the line of an entry, the first reason for which it is ignored.
using Ignored = std::map<size_t, std::string>;

// Of two entries, the one under this link's heading holds, or else the one that names the kernel more exactly.
std::map<std::string, const Entry*> best_by_target(const std::vector<const Entry*>& entries, std::string_view program) {
  const auto rank = [program](const Entry* entry) {
    return std::tuple(entry->program == program, entry->kernel.size(), entry->file.size());
  };
  std::map<std::string, const Entry*> chosen;
  for (const Entry* entry : entries) {
    const Entry*& best = chosen[entry->target];
    if (best == nullptr || rank(entry) > rank(best)) best = entry;
  }
  return chosen;
}

// A file may serve builds for several GPUs, so another target's entry is told of only if the kernel has none to use.
void match_kernel(const tuning::Kernel& kernel, const std::map<std::string, const Entry*>& by_target,
                  const std::vector<Target>& targets, std::vector<Match>& matches, Ignored& ignored) {
  bool has_entry = false;
  for (const Target& target : targets) {
    if (!by_target.contains(target.name())) continue;
    has_entry = true;
    const Entry* entry = by_target.at(target.name());
    if (entry->method) matches.push_back({entry, kernel});
  }
  if (has_entry) return;
  for (const auto& [target, entry] : by_target)
    ignored.try_emplace(entry->line, fmt::format("{} is not built for {}", kernel.name, target));
}

// The kernels of a group have one method, which is that of its first line.
std::vector<codegen::TunedGroup> groups_for(std::vector<Match>& matches, Ignored& ignored) {
  std::ranges::stable_sort(matches, {}, [](const Match& match) { return match.entry->line; });
  std::vector<codegen::TunedGroup> groups;
  std::map<std::tuple<std::string, size_t, size_t>, std::pair<const Entry*, size_t>> firsts;
  for (const auto& [entry, kernel] : matches) {
    const auto [known, is_new] = firsts.try_emplace({entry->target, kernel.piece, kernel.group}, entry, groups.size());
    if (is_new) groups.push_back({entry->target, kernel.piece, kernel.group, {entry->method->candidate}});

    const auto& [first, group] = known->second;
    if (entry->method->candidate != first->method->candidate) {
      ignored.try_emplace(entry->line, fmt::format("{} must be made together with {}, which has another method",
                                                   kernel.name, first->kernel));
    } else if (entry->method->register_cap != 0) {
      groups[group].way.cap(kernel.name_in_module, entry->method->register_cap);
    }
  }
  return groups;
}

std::optional<std::string> why_not_followed(const codegen::ModuleCode& code, const Match& match) {
  const auto& [entry, kernel] = match;
  const codegen::GroupReport* group = tuning::report_of(code, kernel, entry->target);
  if (group == nullptr) return fmt::format("{} is not built for {}", kernel.name, entry->target);
  if (const std::optional<codegen::Refusal>& refusal = group->choice.tuning_refusal)
    return refusal->errors.empty() ? describe(*refusal) : "it cannot be made: " + refusal->errors;

  const auto made = std::ranges::find(group->kernels, kernel.name_in_module, &codegen::KernelReport::name);
  if (entry->method->register_cap == 0 || made == group->kernels.end()) return std::nullopt;
  if (made->usage.launch_bound == 0 && made->register_cap == entry->method->register_cap) return std::nullopt;
  return "only its cap, which yields to launch bounds, to a lower cap, and to rdc's largest block";
}

Ignored follow_entries(BuiltModule& built, std::vector<Match>& matches) {
  Ignored ignored;
  try {
    BuiltModule tuned = tuned_module(built, groups_for(matches, ignored));
    built.code = std::move(tuned.code);
    built.changes = std::move(tuned.changes);
    for (const Match& match : matches) {
      if (const auto why = why_not_followed(*built.code, match)) ignored.try_emplace(match.entry->line, *why);
    }
  } catch (const Error& error) {
    for (const Match& match : matches) ignored.try_emplace(match.entry->line, error.what());
  }
  return ignored;
}

void report_ignored(const Ignored& ignored, const std::string& path) {
  constexpr size_t kMostLines = 10;
  std::string text = fmt::format("ignoring what does not fit in {}, so these kernels may be slower", path);
  for (const auto& [line, why] : ignored | std::views::take(kMostLines))
    text += fmt::format("\n{}:{}: {}", path, line, why.substr(0, why.find('\n')));
  if (ignored.size() > kMostLines) text += fmt::format("\nand {} more lines", ignored.size() - kMostLines);
  say(Severity::Note, text + "\nfix: delete those lines, and run `autordc tune` again");
}

}  // namespace

std::vector<Entry> read_tuning_file(const Settings& settings) {
  if (!settings.tuning_file) return {};

  const std::string& path = *settings.tuning_file;
  if (!is_file(path)) {
    throw Error(
        "AUTORDC_TUNING names {}, which is not a file\n"
        "fix: give its full path, as a build may link in any folder; `autordc tune` writes it",
        fs::absolute(path).native());
  }
  return tuning::parse(MappedFile(path).bytes(), path);
}

BuiltModule tuned_module(const BuiltModule& untuned, std::vector<codegen::TunedGroup> groups) {
  BuiltModule tuned{.job = untuned.job, .originals = untuned.originals};
  tuned.job.tune(std::move(groups));
  tuned.code = codegen::make_module_code(tuned.job);
  if (tuned.code->baseline_errors) throw Error("it cannot be held against what -rdc=true would make");

  std::set<std::pair<KernelChange::Kind, std::string_view>> known;
  for (const KernelChange& change : untuned.changes) known.emplace(change.kind, change.after.name);
  tuned.changes = find_kernel_changes(tuned);
  for (const KernelChange& change : tuned.changes) {
    if (change.kind != KernelChange::Kind::Capped && !known.contains({change.kind, change.after.name}))
      throw Error(describe(change));
  }
  return tuned;
}

void apply_tuning(LinkContext& context, const std::vector<Entry>& entries) {
  if (entries.empty()) return;
  const std::string program = tuning::program_name(context.command.output);
  const tuning::EntryIndex index = tuning::index_of(entries);

  Ignored ignored;
  std::set<const Entry*> matched;
  std::vector<std::vector<Match>> matches(context.built.size());
  for (size_t module = 0; module < matches.size(); ++module) {
    const BuiltModule& built = context.built[module];
    if (!built.code) continue;
    for (const tuning::Kernel& kernel : tuning::kernels_of(built.job)) {
      const std::vector<const Entry*> own = tuning::entries_for(kernel, index);
      matched.insert(own.begin(), own.end());
      match_kernel(kernel, best_by_target(own, program), built.job.targets, matches[module], ignored);
    }
  }

  std::vector<Ignored> not_followed(matches.size());
  for_each_in_parallel(matches.size(), [&](size_t module) {
    if (!matches[module].empty()) not_followed[module] = follow_entries(context.built[module], matches[module]);
  });
  for (Ignored& more : not_followed) ignored.merge(more);

  // A project's other programs have entries too.
  for (const Entry& entry : entries) {
    const bool is_for_this_link = entry.program == program || (entry.program.empty() && !context.built.empty());
    if (!is_for_this_link || matched.contains(&entry)) continue;
    ignored[entry.line] =
        fmt::format("this link makes no joined kernel {} of {} with a choice of methods", entry.kernel, entry.file);
  }
  if (context.purpose == Purpose::Link && !ignored.empty()) report_ignored(ignored, *context.settings().tuning_file);
}

}  // namespace autordc
