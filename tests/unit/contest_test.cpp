#include "autordc/tune/contest.hpp"

#include <functional>
#include <random>

#include "helpers.hpp"

namespace autordc::test {
namespace {

using tune::Contest;
using tune::Verdict;
using tune::Way;

// What a kernel takes under a way, in ms.
using Model = std::function<double(const Way&, const std::string& kernel)>;

size_t registers_under(const Way& way, const std::string& kernel) {
  return way.register_caps.contains(kernel) ? way.register_caps.at(kernel) : 100;
}

tune::Timing timing_under(const Way& way, const Model& model) {
  tune::Timing timing;
  for (const std::string kernel : {"a", "b"})
    timing.kernels[kernel] = {10, model(way, kernel), registers_under(way, kernel), 128};
  return timing;
}

Contest contest_for(const Model& model) {
  Contest contest{.launched = timing_under({}, model).kernels, .bounded = {}, .is_hot = true, .entrants = {{Way{}}}};
  for (int run = 0; run < 2; ++run) contest.add_run({}, timing_under({}, model));
  return contest;
}

std::optional<Way> winner_of(Contest contest, const Model& model) {
  for (const auto list : {&Contest::methods, &Contest::caps, &Contest::finalists}) {
    for (const Way& way : (contest.*list)()) contest.add_run(way, timing_under(way, model));
  }

  const std::optional<Way> challenger = contest.challenger();
  Verdict verdict = challenger ? Verdict::Undecided : Verdict::NoGain;
  while (verdict == Verdict::Undecided) {
    contest.add_run({}, timing_under({}, model));
    contest.add_run(challenger.value(), timing_under(challenger.value(), model));
    verdict = contest.take_turn(challenger.value());
  }
  return verdict == Verdict::Gain ? challenger : std::nullopt;
}

std::optional<Way> winner_under(const Model& model) { return winner_of(contest_for(model), model); }

TEST_CASE("contest: the fastest method wins, with the cap that suits each kernel") {
  const Model model = [](const Way& way, const std::string& kernel) {
    const bool has_best_cap = registers_under(way, kernel) == (kernel == "a" ? 96 : 72);
    return (way.candidate.has_plain_ir && way.candidate.is_relocatable ? 8.0 : 10.0) - (has_best_cap ? 1 : 0);
  };
  CHECK(winner_under(model) ==
        Way{{.is_relocatable = true, .is_capped = true, .has_plain_ir = true}, {{"a", 96}, {"b", 72}}});

  Contest bounded = contest_for(model);
  bounded.bounded = {"a", "b"};
  CHECK(winner_of(bounded, model) == Way{{.is_relocatable = true, .has_plain_ir = true}});
}

TEST_CASE("contest: a gain of under one percent keeps the default") {
  CHECK_FALSE(winner_under([](const Way& way, const std::string&) { return way.candidate.has_lto ? 10 : 9.95; }));
  CHECK(winner_under([](const Way& way, const std::string&) { return way.candidate.has_lto ? 10 : 9.8; }));
}

TEST_CASE("contest: noise is seldom taken for a gain, and seldom hides one") {
  int false_gains = 0;
  int true_gains = 0;
  for (unsigned seed = 1; seed <= 200; ++seed) {
    std::mt19937 random(seed);
    std::normal_distribution noise(0.0, 0.5);
    false_gains += winner_under([&](const Way&, const std::string&) { return 10 + noise(random); }) ? 1 : 0;
    const std::optional<Way> winner = winner_under(
        [&](const Way& way, const std::string&) { return (way.candidate.has_lto ? 10 : 8.5) + noise(random); });
    true_gains += winner && !winner->candidate.has_lto ? 1 : 0;
  }
  CHECK(false_gains <= 8);
  CHECK(true_gains >= 196);
}

TEST_CASE("contest: one slow run does not undo a gain") {
  CHECK(tune::judge({8, 8, 8}, {10, 10, 10}) == Verdict::Undecided);
  CHECK(tune::judge({8, 8, 8, 8}, {10, 10, 10, 10}) == Verdict::Gain);
  CHECK(tune::judge({8, 30, 8, 8}, {10, 10, 10, 10}) == Verdict::Undecided);
  CHECK(tune::judge({8, 30, 8, 8, 8, 8, 8, 8}, std::vector(8, 10.0)) == Verdict::Gain);
  CHECK(tune::judge({8, 12, 8, 12, 8, 12, 8, 8}, std::vector(8, 10.0)) == Verdict::NoGain);
}

TEST_CASE("contest: a way that fails, or loses a kernel, never wins") {
  const Model model = [](const Way& way, const std::string&) { return way.candidate.has_lto ? 10 : 1; };
  const Way fast{{.has_lto = false}};
  Contest contest = contest_for(model);
  contest.add_run(fast, timing_under(fast, model));
  CHECK(contest.challenger() == fast);

  Contest failed = contest;
  failed.add_failure(fast);
  CHECK_FALSE(failed.challenger());

  tune::Timing cut_short = timing_under(fast, model);
  cut_short.kernels.erase("b");
  contest.add_run(fast, cut_short);
  CHECK_FALSE(contest.challenger());
}

TEST_CASE("contest: fewer launches are no gain") {
  const Model model = [](const Way&, const std::string&) { return 10; };
  Contest contest = contest_for(model);
  tune::Timing half = timing_under({}, model);
  for (auto& [name, kernel] : half.kernels) kernel = {5, 5};
  contest.add_run({codegen::kBaseline}, half);
  CHECK_FALSE(contest.challenger());
}

TEST_CASE("contest: which ways are tried") {
  Contest contest = contest_for([](const Way&, const std::string&) { return 10; });
  CHECK(contest.methods().size() == 5);
  contest.uses_pointers = true;
  CHECK(contest.methods().size() == 11);
  contest.is_hot = false;
  CHECK(contest.methods() == std::vector{Way{codegen::kBaseline}});

  CHECK(tune::lower_caps(152, 256) == std::vector<size_t>{128, 80, 64, 48, 40, 32});
  CHECK(tune::lower_caps(64, 1024) == std::vector<size_t>{32});
  CHECK(tune::lower_caps(30, 32).empty());
}

TEST_CASE("timing: the reports of several processes add up") {
  tune::Timing timing;
  timing.add_report("kernel 2 1500000 40 256 k\nerror 700\nend\n");
  timing.add_report("kernel 1 500000 40 256 k\n");
  CHECK(timing.kernels.at("k").launches == 3);
  CHECK(timing.kernels.at("k").milliseconds == doctest::Approx(2));
  CHECK(timing.errors == std::set<size_t>{700});
  CHECK(timing.ended_processes == 1);
}

}  // namespace
}  // namespace autordc::test
