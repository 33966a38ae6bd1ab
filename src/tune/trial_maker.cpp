#include "autordc/tune/trial_maker.hpp"

#include "autordc/link/lto_report.hpp"
#include "autordc/link/tuning/apply.hpp"
#include "autordc/support/log.hpp"
#include "autordc/support/message.hpp"
#include "autordc/support/parallel.hpp"
#include "autordc/support/progress.hpp"

namespace autordc::tune {

std::string describe(const Group& group, const Way& way) {
  std::string text = fmt::format("{} with {}", group.kernels[0]->name, tuning::describe(way.candidate));
  for (const auto& [kernel, cap] : way.register_caps) text += fmt::format(" {}", cap);
  return text;
}

TrialMaker::TrialMaker(const Context& context, LimitedRunner& tools, const std::vector<Group>& groups)
    : context_(context), tools_(tools), groups_(groups) {
  for (size_t group = 0; group < groups.size(); ++group) {
    default_.ways[group] = groups[group].contest.entrants[0].way;
    const LoadedModule& module = *groups[group].module;
    if (!default_.code.contains(module.untuned.tuning_id))
      default_.code[module.untuned.tuning_id] = write_trial_code(context, module.untuned);
  }
}

void TrialMaker::make_module(const LoadedModule& module, const Ways& asked, Trial& trial) {
  std::vector<codegen::TunedGroup> tuning;
  for (const auto& [group, way] : asked) {
    const tuning::Kernel& kernel = *groups_[group].kernels[0];
    if (way != default_.ways.at(group)) tuning.push_back({module.target(), kernel.piece, kernel.group, way});
  }

  const BuiltModule built = tuned_module(module.untuned, std::move(tuning));
  const fs::path file = write_trial_code(context_, built);
  const std::scoped_lock lock(mutex_);
  trial.code[module.untuned.tuning_id] = file;
  for (const auto& [group, way] : asked) {
    const tuning::Kernel& kernel = *groups_[group].kernels[0];
    const codegen::Choice& choice = tuning::report_of(*built.code, kernel, module.target())->choice;
    if (!choice.tuning_refusal) {
      trial.ways[group] = choice.way();
      continue;
    }

    const codegen::Refusal& refusal = *choice.tuning_refusal;
    log("tune: not offered: {}, as {}", describe(groups_[group], way), autordc::describe(refusal));

    // The user may be able to mend that, as by building again after an edit.
    if (contains(refusal.errors, "plain IR"))
      notes_.try_emplace("not trying LTO of plain IR for some kernels", refusal.errors);
  }
}

std::vector<Trial> TrialMaker::make(const std::vector<Ways>& asked) {
  std::vector<std::tuple<size_t, const LoadedModule*, Ways>> jobs;
  for (size_t trial = 0; trial < asked.size(); ++trial) {
    std::map<const LoadedModule*, Ways> by_module;
    for (const auto& [group, way] : asked[trial]) by_module[groups_[group].module][group] = way;
    for (const auto& [module, ways] : by_module) jobs.emplace_back(trial, module, ways);
  }

  std::vector<Trial> trials(asked.size(), {{}, default_.code});
  {
    Progress progress("making candidates", jobs.size());
    for_each_in_parallel(jobs.size(), [&](size_t job) {
      const auto& [trial, module, ways] = jobs[job];
      try {
        make_module(*module, ways, trials[trial]);
      } catch (const Error& error) {
        const std::scoped_lock lock(mutex_);
        notes_.try_emplace("leaving out candidates for " + module->untuned.job.name(), error.what());
      }
      progress.finish_one();
    });
  }

  if (tools_.take_overrun())
    notes_.try_emplace("leaving out candidates that take too long to make",
                       "fix: give them longer with --timeout SECONDS");
  for (const auto& [subject, cause] : notes_) {
    if (told_.insert(subject).second) say(Severity::Note, fmt::format("{}\n{}", subject, cause));
  }
  return trials;
}

}  // namespace autordc::tune
