#include "autordc/tune/trials.hpp"

#include "autordc/advice/note.hpp"
#include "autordc/support/log.hpp"
#include "autordc/support/message.hpp"
#include "autordc/support/progress.hpp"

namespace autordc::tune {
namespace {

class Referee {
 public:
  Referee(LimitedRunner& tools, const Program& program, Trials& trials)
      : tools_(tools), program_(program), trials_(trials), groups_(trials.groups) {}

  void run() {
    run_stage("the default code", {trials_.standard}, 2);
    run_stage("methods", without_known_ways(make_each(&Contest::methods)), 1);
    run_stage("register caps", without_known_ways(make_each(&Contest::caps)), 1);
    run_stage("the fastest again", make_each(&Contest::finalists), 2);
    hold_final();
    report_unsteady_kernels();
  }

 private:
  // The first trial has the first way of each group, and so on.
  std::vector<Trial> make_each(std::vector<Way> (Contest::*list)() const) {
    std::vector<Ways> asked;
    for (size_t group = 0; group < groups_.size(); ++group) {
      const std::vector<Way> ways = (groups_[group].contest.*list)();
      asked.resize(std::max(asked.size(), ways.size()));
      for (size_t trial = 0; trial < ways.size(); ++trial) asked[trial][group] = ways[trial];
    }
    return make_trials(trials_, tools_, asked);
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
      log("tune: {}: {}", describe(groups_[group], way), time);
    }
    return std::nullopt;
  }

  // Nothing tells which kernel has failed a run, so its ways are tried again by halves.
  void run_trial(const Trial& trial) {
    if (trial.ways.empty()) return;
    const std::optional<std::string> failure = try_trial(trial);
    if (!failure) return;

    Ways suspects = trial.ways;
    std::erase_if(suspects, [this](const auto& entry) { return entry.second == groups_[entry.first].default_way(); });
    if (suspects.empty()) {
      throw Error("{} succeeded at first, and then {}\nfix: give a command that can be run again and again",
                  program_.name(), *failure);
    }
    if (suspects.size() == 1) {
      const auto& [group, way] = *suspects.begin();
      say(Severity::Note, fmt::format("dropping {}\n{} {}", describe(groups_[group], way), program_.name(), *failure));
      return groups_[group].contest.add_failure(way);
    }

    const auto middle = std::next(suspects.begin(), std::ssize(suspects) / 2);
    const std::vector<Ways> halves{Ways(suspects.begin(), middle), Ways(middle, suspects.end())};
    for (const Trial& half : make_trials(trials_, tools_, halves)) run_trial(half);
  }

  void run_stage(const std::string& subject, std::vector<Trial> trials, size_t repeats) {
    std::erase_if(trials, [](const Trial& trial) { return trial.ways.empty(); });
    const size_t runs = trials.size() * repeats;
    if (runs == 0) return;

    print_error_output(fmt::format("autordc: timing {}: {} {}\n", subject, runs, runs == 1 ? "run" : "runs"));
    Progress progress("timing " + subject, runs);
    for (size_t run = 0; run < runs; ++run) {
      run_trial(trials[run % trials.size()]);
      progress.finish_one();
    }
  }

  void hold_final() {
    Ways challengers;
    for (size_t group = 0; group < groups_.size(); ++group) {
      if (const std::optional<Way> way = groups_[group].contest.challenger()) challengers[group] = *way;
    }
    const Trial tuned = make_trials(trials_, tools_, {challengers})[0];
    if (tuned.ways.empty()) return;

    print_error_output("autordc: timing the tuned code by turns with the default\n");
    Ways undecided = tuned.ways;
    while (!undecided.empty()) {
      run_trial(trials_.standard);
      if (const std::optional<std::string> failure = try_trial(tuned)) {
        say(Severity::Note,
            fmt::format("keeping the default, as the tuned code has failed\n{} {}", program_.name(), *failure));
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

    // A turn after its verdict may have left out one of its kernels.
    for (Group& group : groups_) {
      if (group.winner && (!group.contest.is_open() || group.contest.find(*group.winner)->has_failed))
        group.winner.reset();
    }
  }

  void report_unsteady_kernels() const {
    Strings names;
    for (const Group& group : groups_) {
      if (group.contest.entrants[0].has_failed) names.push_back(group.kernels[0]->name);
    }
    if (names.empty()) return;

    const std::string text = fmt::format(
        "{} does not launch the same kernels on each run, so these are not tuned: {}\n"
        "fix: give a command that does the same work each time",
        program_.name(), advice::some_of(names, 6));
    if (names.size() == groups_.size()) throw Error(text);
    say(Severity::Note, text);
  }

  LimitedRunner& tools_;
  const Program& program_;
  Trials& trials_;
  std::vector<Group>& groups_;
};

}  // namespace

void run_trials(LimitedRunner& tools, const Program& program, Trials& trials) { Referee(tools, program, trials).run(); }

}  // namespace autordc::tune
