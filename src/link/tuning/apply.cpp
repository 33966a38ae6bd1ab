#include "autordc/link/tuning/apply.hpp"

#include <ranges>

#include "autordc/codegen/module_code.hpp"
#include "autordc/link/device/launch_limits.hpp"
#include "autordc/link/lto_report.hpp"
#include "autordc/link/tuning/kernels.hpp"
#include "autordc/support/log.hpp"
#include "autordc/support/message.hpp"
#include "autordc/support/parallel.hpp"

namespace autordc {
namespace {

using tuning::Entry;

struct Match {
  const Entry* entry;  // It has a method.
  tuning::Kernel kernel;
};

class Tuner {
 public:
  Tuner(LinkContext& context, const std::vector<Entry>& entries)
      : context_(context), entries_(entries), program_(tuning::program_name(context.command.output)), index_(entries) {}

  void run() {
    std::vector<std::vector<Match>> matches;
    for (const BuiltModule& built : context_.built)
      matches.push_back(built.code ? match(built.job) : std::vector<Match>());

    for_each_in_parallel(matches.size(), [&](size_t module) {
      if (!matches[module].empty()) tune(context_.built[module], matches[module]);
    });
    for (const Entry& entry : entries_) {
      if (!matched_.contains(&entry) && is_meant_for_this_link(entry))
        ignore(entry, fmt::format("this link makes no joined kernel {} of {} with a choice of methods", entry.kernel,
                                  entry.file));
    }
    if (context_.purpose == Purpose::Link) report();
  }

 private:
  void ignore(const Entry& entry, std::string_view why) {
    const std::scoped_lock lock(mutex_);
    ignored_.try_emplace(entry.line, take_line(why));
  }

  // Of two entries, the one under this link's heading holds, or else the one that names the kernel more exactly.
  std::map<std::string, const Entry*> entries_by_target(const tuning::Kernel& kernel) {
    const auto rank = [this](const Entry* entry) {
      return std::tuple(entry->program == program_, entry->kernel.size(), entry->file.size());
    };
    std::map<std::string, const Entry*> chosen;
    for (const Entry* entry : index_.entries_for(kernel)) {
      matched_.insert(entry);
      const Entry*& best = chosen.try_emplace(entry->target, entry).first->second;
      if (rank(entry) > rank(best)) best = entry;
    }
    return chosen;
  }

  // A file may serve builds for several GPUs, so another target's entry is told of only if the kernel has none to use.
  std::vector<Match> match(const codegen::ModuleJob& job) {
    std::vector<Match> matches;
    for (const tuning::Kernel& kernel : tuning::kernels_of(job)) {
      const std::map<std::string, const Entry*> by_target = entries_by_target(kernel);
      bool has_entry = false;
      for (const Target& target : job.targets) {
        const auto found = by_target.find(target.name());
        has_entry |= found != by_target.end();
        if (found != by_target.end() && found->second->method) matches.push_back({found->second, kernel});
      }
      if (has_entry) continue;
      for (const auto& [target, entry] : by_target)
        ignore(*entry, fmt::format("{} is not built for {}", kernel.name, target));
    }
    return matches;
  }

  // The kernels of a group have one method, which is that of its first line.
  std::vector<codegen::TunedGroup> groups_for(std::vector<Match>& matches) {
    std::ranges::stable_sort(matches, {}, [](const Match& match) { return match.entry->line; });
    std::vector<codegen::TunedGroup> groups;
    std::map<std::tuple<std::string, size_t, size_t>, std::pair<const Entry*, size_t>> leaders;
    for (const auto& [entry, kernel] : matches) {
      const auto [known, is_new] =
          leaders.try_emplace({entry->target, kernel.piece, kernel.group}, entry, groups.size());
      if (is_new) groups.push_back({entry->target, kernel.piece, kernel.group, {entry->method->candidate}});

      const auto& [leader, group] = known->second;
      if (entry->method->candidate != leader->method->candidate) {
        ignore(*entry,
               fmt::format("{} must be made together with {}, which has another method", kernel.name, leader->kernel));
      } else if (entry->method->register_cap != 0) {
        groups[group].way.cap(kernel.name_in_module, entry->method->register_cap);
      }
    }
    return groups;
  }

  void check_result(const codegen::ModuleCode& code, const Match& match) {
    const auto& [entry, kernel] = match;
    const codegen::GroupReport* group = tuning::report_of(code, kernel.piece, kernel.group, entry->target);
    if (group == nullptr) return ignore(*entry, fmt::format("{} is not built for {}", kernel.name, entry->target));
    if (const std::optional<codegen::Refusal>& refusal = group->choice.tuning_refusal)
      return ignore(*entry, refusal->errors.empty() ? describe(*refusal) : "it cannot be made: " + refusal->errors);

    const auto made = std::ranges::find(group->kernels, kernel.name_in_module, &codegen::KernelReport::name);
    if (entry->method->register_cap == 0 || made == group->kernels.end()) return;
    if (made->usage.launch_bound != 0 || made->register_cap != entry->method->register_cap)
      ignore(*entry, "only its cap, which yields to launch bounds, to a lower cap, and to rdc's largest block");
  }

  void tune(BuiltModule& built, std::vector<Match>& matches) {
    try {
      BuiltModule tuned = tuned_module(built, groups_for(matches));
      built.code = std::move(tuned.code);
      built.changes = std::move(tuned.changes);
      for (const Match& match : matches) check_result(*built.code, match);
    } catch (const Error& error) {
      for (const Match& match : matches) ignore(*match.entry, error.what());
    }
  }

  // A project's other programs have entries too.
  [[nodiscard]] bool is_meant_for_this_link(const Entry& entry) const {
    return entry.program == program_ || (entry.program.empty() && !context_.built.empty());
  }

  void report() const {
    constexpr size_t kMostLines = 10;
    if (ignored_.empty()) return;

    const std::string& path = context_.settings().tuning_file;
    std::string text = fmt::format("ignoring what does not fit in {}, so these kernels may be slower", path);
    for (const auto& [line, why] : ignored_ | std::views::take(kMostLines))
      text += fmt::format("\n{}:{}: {}", path, line, why);
    if (ignored_.size() > kMostLines) text += fmt::format("\nand {} more lines", ignored_.size() - kMostLines);
    say(Severity::Note, text + "\nfix: delete those lines, and run `autordc tune` again");
  }

  LinkContext& context_;
  const std::vector<Entry>& entries_;
  std::string program_;
  tuning::EntryIndex index_;
  std::set<const Entry*> matched_;

  std::mutex mutex_;
  std::map<size_t, std::string> ignored_;  // By line.
};

}  // namespace

std::vector<Entry> read_tuning_file(const std::string& path) {
  if (path.empty()) return {};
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
  if (!entries.empty()) Tuner(context, entries).run();
}

}  // namespace autordc
