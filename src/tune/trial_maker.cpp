// Makes the device code of trials.
#include "autordc/link/lto_report.hpp"
#include "autordc/link/tuning/apply.hpp"
#include "autordc/support/log.hpp"
#include "autordc/support/message.hpp"
#include "autordc/support/parallel.hpp"
#include "autordc/support/progress.hpp"
#include "autordc/tune/trials.hpp"

namespace autordc::tune {
namespace {

// One module's part of a trial.
struct TrialPart {
  size_t trial;
  const LoadedModule* module;
  Ways asked;
  Trial made{};
  std::map<std::string, std::string> notes{};  // By their first lines, each with the first cause.
};

void make_part(const std::vector<Group>& groups, TrialPart& part) {
  const LoadedModule& module = *part.module;
  std::vector<codegen::TunedGroup> tuning;
  for (const auto& [group, way] : part.asked) {
    const tuning::Kernel& kernel = *groups[group].kernels[0];
    if (way != groups[group].default_way()) tuning.push_back({module.target(), kernel.piece, kernel.group, way});
  }

  const BuiltModule built = tuned_module(module.untuned, std::move(tuning));
  part.made.code[*module.untuned.tuning_id] = write_trial_code(built);
  for (const auto& [group, way] : part.asked) {
    const codegen::Choice& choice = report_of(*built.code, *groups[group].kernels[0], module.target())->choice;
    if (!choice.tuning_refusal) {
      part.made.ways[group] = choice.way();
      continue;
    }

    const codegen::Refusal& refusal = *choice.tuning_refusal;
    log("tune: not offered: {}, as {}", describe(groups[group], way), autordc::describe(refusal));

    // The user may be able to mend that, as by building again after an edit.
    if (contains(refusal.errors, "plain IR"))
      part.notes.try_emplace("not trying LTO of plain IR for some kernels", refusal.errors);
  }
}

void make_parts(const std::vector<Group>& groups, std::vector<TrialPart>& parts) {
  Progress progress("making candidates", parts.size());
  for_each_in_parallel(parts.size(), [&](size_t index) {
    TrialPart& part = parts[index];
    try {
      make_part(groups, part);
    } catch (const Error& error) {
      part.notes["leaving out candidates for " + part.module->untuned.job.name()] = error.what();
    }
    progress.finish_one();
  });
}

}  // namespace

std::string describe(const Group& group, const Way& way) {
  std::string text = fmt::format("{} with {}", group.kernels[0]->name, tuning::describe(way.candidate));
  for (const auto& [kernel, cap] : way.register_caps) text += fmt::format(" {}", cap);
  return text;
}

std::vector<Trial> make_trials(Trials& trials, LimitedRunner& tools, const std::vector<Ways>& asked) {
  std::vector<TrialPart> parts;
  for (size_t trial = 0; trial < asked.size(); ++trial) {
    std::map<const LoadedModule*, Ways> by_module;
    for (const auto& [group, way] : asked[trial]) by_module[trials.groups[group].module][group] = way;
    for (const auto& [module, ways] : by_module) parts.push_back({trial, module, ways});
  }
  make_parts(trials.groups, parts);

  std::vector<Trial> made(asked.size(), {{}, trials.standard.code});
  std::map<std::string, std::string> notes;
  for (TrialPart& part : parts) {
    made[part.trial].ways.merge(part.made.ways);
    for (const auto& [module, file] : part.made.code) made[part.trial].code[module] = file;
    notes.merge(part.notes);
  }
  if (tools.take_overrun())
    notes["leaving out candidates that take too long to make"] = "fix: give them longer with --timeout SECONDS";
  for (const auto& [subject, cause] : notes) {
    if (trials.told.insert(subject).second) say(Severity::Note, fmt::format("{}\n{}", subject, cause));
  }
  return made;
}

}  // namespace autordc::tune
