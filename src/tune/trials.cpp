#include "autordc/tune/trials.hpp"

#include "autordc/advice/note.hpp"
#include "autordc/link/lto_report.hpp"
#include "autordc/link/tuning/apply.hpp"
#include "autordc/support/log.hpp"
#include "autordc/support/message.hpp"
#include "autordc/support/parallel.hpp"
#include "autordc/support/progress.hpp"

namespace autordc::tune {
namespace {

// By group. The others have their default code, and their times do not count.
using Ways = std::map<size_t, Way>;

struct Trial {
  Ways ways;
  TrialCode code;
};

// The first has the first way of each group, and so on.
std::vector<Ways> side_by_side(const std::vector<Group>& groups,
                               const std::function<std::vector<Way>(const Contest&)>& list) {
  std::vector<Ways> trials;
  for (size_t group = 0; group < groups.size(); ++group) {
    const std::vector<Way> ways = list(groups[group].contest);
    trials.resize(std::max(trials.size(), ways.size()));
    for (size_t trial = 0; trial < ways.size(); ++trial) trials[trial][group] = ways[trial];
  }
  return trials;
}

std::vector<Way> challenger_of(const Contest& contest) {
  const std::optional<Way> challenger = contest.challenger();
  return challenger ? std::vector{*challenger} : std::vector<Way>();
}

class Referee {
 public:
  Referee(const Context& context, LimitedRunner& tools, const Program& program, Trials& trials)
      : context_(context), tools_(tools), program_(program), groups_(trials.groups) {
    for (const Group& group : groups_) {
      const LoadedModule& module = *group.module;
      if (!default_.code.contains(module.tuning_id))
        default_.code[module.tuning_id] = write_trial_code(context, module.untuned);
    }
    for (size_t group = 0; group < groups_.size(); ++group)
      default_.ways[group] = groups_[group].contest.entrants[0].way;
  }

  void run() {
    run_stage("the default code", {default_}, 2);
    run_stage("methods", without_known_ways(make_trials(side_by_side(groups_, &Contest::methods))), 1);
    run_stage("register caps", without_known_ways(make_trials(side_by_side(groups_, &Contest::caps))), 1);
    run_stage("the fastest again", make_trials(side_by_side(groups_, &Contest::finalists)), 2);
    hold_final();
    report_unsteady_kernels();
  }

 private:
  [[nodiscard]] std::string describe_way(size_t group, const Way& way) const {
    std::string text = cat(groups_[group].kernels[0]->name, " with ", describe(way.candidate));
    for (const auto& [kernel, cap] : way.register_caps) text += cat(' ', cap);
    return text;
  }

  // The user may be able to mend that, as by building again after an edit.
  void note_lack_of_plain_ir(std::string_view errors) {
    if (contains(errors, "plain IR") && !std::exchange(has_noted_plain_ir_, true))
      say(Severity::Note, cat("not trying LTO of plain IR for some kernels\n", errors));
  }

  // A link may cap a way, or refuse it. The trial gets those that it makes.
  void make_module(const LoadedModule& module, const Ways& asked, Trial& trial) {
    std::vector<codegen::TunedGroup> tuning;
    for (const auto& [group, way] : asked) {
      const tuning::Kernel& kernel = *groups_[group].kernels[0];
      if (way != default_.ways.at(group)) tuning.push_back({module.target(), kernel.piece, kernel.group, way});
    }

    const BuiltModule built = tuned_module(module.untuned, std::move(tuning));
    const fs::path file = write_trial_code(context_, built);
    const std::scoped_lock lock(mutex_);
    trial.code[module.tuning_id] = file;
    for (const auto& [group, way] : asked) {
      const tuning::Kernel& kernel = *groups_[group].kernels[0];
      const codegen::Choice& choice =
          tuning::report_of(*built.code, kernel.piece, kernel.group, module.target())->choice;
      if (choice.tuning_refusal) {
        log("tune: not offered: ", describe_way(group, way), ", as ", describe(*choice.tuning_refusal));
        if (way.candidate.has_plain_ir) note_lack_of_plain_ir(choice.tuning_refusal->errors);
      } else {
        trial.ways[group] = choice.way();
      }
    }
  }

  std::vector<Trial> make_trials(const std::vector<Ways>& asked) {
    std::vector<std::tuple<size_t, const LoadedModule*, Ways>> jobs;
    for (size_t trial = 0; trial < asked.size(); ++trial) {
      std::map<const LoadedModule*, Ways> by_module;
      for (const auto& [group, way] : asked[trial]) by_module[groups_[group].module][group] = way;
      for (const auto& [module, ways] : by_module) jobs.emplace_back(trial, module, ways);
    }

    std::vector<Trial> trials(asked.size(), {{}, default_.code});
    Progress progress("making candidates", jobs.size());
    for_each_in_parallel(jobs.size(), [&](size_t job) {
      const auto& [trial, module, ways] = jobs[job];
      try {
        make_module(*module, ways, trials[trial]);
      } catch (const Error& error) {
        log("tune: not offered: a candidate for ", module->untuned.job.name(), ", as ", error.what());
      }
      progress.finish_one();
    });

    if (tools_.take_overrun())
      say(Severity::Note,
          "leaving out candidates that take too long to make\nfix: give them longer with --timeout SECONDS");
    return trials;
  }

  // A way that the link has capped may be one that is known already.
  [[nodiscard]] std::vector<Trial> without_known_ways(std::vector<Trial> trials) const {
    std::map<size_t, std::vector<Way>> planned;
    for (Trial& trial : trials) {
      std::erase_if(trial.ways, [&](const auto& entry) {
        const auto& [group, way] = entry;
        const bool is_known = groups_[group].contest.find(way) != nullptr || has(planned[group], way);
        planned[group].push_back(way);
        return is_known;
      });
    }
    return trials;
  }

  // Returns what went wrong, and then notes nothing.
  std::optional<std::string> try_trial(const Trial& trial) {
    const Run run = program_.run(trial.code);
    if (run.failure) return run.failure;

    for (const auto& [group, way] : trial.ways) {
      Contest& contest = groups_[group].contest;
      contest.add_run(way, run.timing);
      const Entrant& entrant = *contest.find(way);
      const std::string time =
          entrant.has_failed ? "a kernel is missing" : std::to_string(total_of(entrant.samples.back()));
      log("tune: ", describe_way(group, way), ": ", time);
    }
    return std::nullopt;
  }

  // Nothing tells which kernel has failed a run, so its ways are tried again by halves.
  void run_trial(const Trial& trial) {
    const std::optional<std::string> failure = trial.ways.empty() ? std::nullopt : try_trial(trial);
    if (!failure) return;

    Ways suspects = trial.ways;
    std::erase_if(suspects, [this](const auto& entry) { return entry.second == default_.ways.at(entry.first); });
    if (suspects.empty()) {
      throw Error(program_.name(), " succeeded at first, and then ", *failure,
                  "\nfix: give a command that can be run again and again");
    }
    if (suspects.size() == 1) {
      const auto& [group, way] = *suspects.begin();
      say(Severity::Note, cat("dropping ", describe_way(group, way), '\n', program_.name(), ' ', *failure));
      return groups_[group].contest.add_failure(way);
    }

    const auto middle = std::next(suspects.begin(), std::ssize(suspects) / 2);
    for (const Trial& half : make_trials({Ways(suspects.begin(), middle), Ways(middle, suspects.end())}))
      run_trial(half);
  }

  void run_stage(const std::string& subject, std::vector<Trial> trials, size_t repeats) {
    std::erase_if(trials, [](const Trial& trial) { return trial.ways.empty(); });
    const size_t runs = trials.size() * repeats;
    if (runs == 0) return;

    print_error_output(cat("autordc: timing ", subject, ": ", runs, runs == 1 ? " run\n" : " runs\n"));
    Progress progress("timing " + subject, runs);
    for (size_t run = 0; run < runs; ++run) {
      run_trial(trials[run % trials.size()]);
      progress.finish_one();
    }
  }

  void hold_final() {
    const std::vector<Trial> trials = make_trials(side_by_side(groups_, challenger_of));
    if (trials.empty() || trials[0].ways.empty()) return;

    print_error_output("autordc: timing the tuned code by turns with the default\n");
    Ways undecided = trials[0].ways;
    while (!undecided.empty()) {
      run_trial(default_);
      if (const std::optional<std::string> failure = try_trial(trials[0])) {
        say(Severity::Note, cat("keeping the default, as the tuned code has failed\n", program_.name(), ' ', *failure));
        for (Group& group : groups_) group.winner.reset();
        return;
      }
      std::erase_if(undecided, [this](const auto& entry) {
        Group& group = groups_[entry.first];
        const Verdict verdict = group.contest.take_turn(entry.second);
        if (verdict == Verdict::Gain) group.winner = entry.second;
        return verdict != Verdict::Undecided;
      });
    }
  }

  void report_unsteady_kernels() const {
    Strings names;
    for (const Group& group : groups_) {
      if (group.contest.entrants[0].has_failed) names.push_back(group.kernels[0]->name);
    }
    if (names.empty()) return;

    const std::string text =
        cat(program_.name(),
            " does not launch the same kernels on each run, so these are not tuned: ", advice::some_of(names, 6),
            "\nfix: give a command that does the same work each time");
    if (names.size() == groups_.size()) throw Error(text);
    say(Severity::Note, text);
  }

  const Context& context_;
  LimitedRunner& tools_;
  const Program& program_;
  std::vector<Group>& groups_;
  Trial default_;
  bool has_noted_plain_ir_ = false;
  std::mutex mutex_;
};

}  // namespace

void run_trials(const Context& context, LimitedRunner& tools, const Program& program, Trials& trials) {
  Referee(context, tools, program, trials).run();
}

}  // namespace autordc::tune
