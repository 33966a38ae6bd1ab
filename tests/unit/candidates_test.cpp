#include "autordc/codegen/candidates.hpp"

#include <random>

#include "helpers.hpp"

namespace autordc::test {
namespace {

using codegen::Candidate;
using codegen::Choice;
using codegen::Limit;
using codegen::Obstacle;
using codegen::Usage;

codegen::Refusal past(Limit limit) {
  return {.obstacle = Obstacle::Limit, .kernel = "k", .limit = limit, .baseline = {.registers = 70}};
}

// Each refusal is of the candidate that those before it have left.
Choice after(std::vector<codegen::Refusal> refusals, bool avoids_relocatable = false) {
  Choice choice{avoids_relocatable};
  for (codegen::Refusal& refusal : refusals) {
    refusal.candidate = choice.candidate();
    choice.refusals.push_back(refusal);
  }
  return choice;
}

Usage recursing(uint64_t bytes, uint64_t unbounded_bytes, uint64_t level_bytes) {
  return {.stack = {bytes, false, unbounded_bytes, {{"walk", level_bytes}}}};
}

Choice tuned_to(Candidate candidate, Choice choice = {}) {
  choice.tune({candidate});
  return choice;
}

TEST_CASE("candidates: a tuned way outlasts the rules of thumb") {
  Choice choice = tuned_to({.has_plain_ir = true}, after({{Obstacle::TooLargeForLto}}));
  CHECK_FALSE(choice.hold_tuned_way_to({{Obstacle::IndirectCall}, past(Limit::Frame)}));
  CHECK(choice.candidate() == Candidate{.has_plain_ir = true});
}

TEST_CASE("candidates: a tuned way is capped for its block, once") {
  Choice choice = tuned_to({.has_lto = false});
  CHECK(choice.hold_tuned_way_to({past(Limit::Block)}));
  CHECK(choice.way() == codegen::Way{{.has_lto = false, .is_capped = true}, {{"k", 72}}});
  CHECK(choice.hold_tuned_way_to({past(Limit::Block)}));
  CHECK(choice.way() == codegen::Way{});
}

TEST_CASE("candidates: a tuned way that would break a promise gives way to the default") {
  for (const codegen::Refusal& refusal : std::vector<codegen::Refusal>{past(Limit::Stack),
                                                                       past(Limit::SharedMemory),
                                                                       {Obstacle::ParameterOffset},
                                                                       {Obstacle::FoldedAddress},
                                                                       {Obstacle::BesideDebugCode},
                                                                       {Obstacle::Failed}}) {
    Choice choice = tuned_to({.has_plain_ir = true});
    CHECK(choice.hold_tuned_way_to({refusal}));
    CHECK(choice.candidate() == Candidate{});
    CHECK(choice.tuning_refusal.value().obstacle == refusal.obstacle);
  }
  CHECK(tuned_to({}, after({{Obstacle::CallsOut}})).candidate().is_relocatable);
  CHECK(tuned_to(codegen::kBaseline, Choice{true}).candidate() == Candidate{});
}

TEST_CASE("candidates: each refusal leads to the next that can mend it") {
  CHECK(after({}).candidate() == Candidate{});
  CHECK(after({past(Limit::Block)}).candidate() == Candidate{.is_capped = true});
  CHECK(after({past(Limit::Block), past(Limit::Frame)}).candidate() == Candidate{.has_lto = false});
  CHECK(after({past(Limit::Frame), past(Limit::Frame)}).candidate() == codegen::kBaseline);
  CHECK(after({past(Limit::Stack)}).candidate() == Candidate{.is_relocatable = true});
  CHECK(after({past(Limit::Stack), past(Limit::Stack)}).candidate() ==
        Candidate{.is_relocatable = true, .has_direct_calls = false});
  CHECK(after({past(Limit::Stack), past(Limit::Stack), past(Limit::Stack)}).candidate() == codegen::kBaseline);
  CHECK(after({{Obstacle::IndirectCall}, past(Limit::Block)}).candidate() ==
        Candidate{.is_relocatable = true, .is_capped = true});
  CHECK(after({past(Limit::SharedMemory)}).candidate() == Candidate{.is_relocatable = true});
  CHECK(after({{Obstacle::TooLargeForLto}}).candidate() == Candidate{.has_lto = false});
  CHECK(after({{Obstacle::CallsOut}, {Obstacle::ParameterOffset}}).candidate() == codegen::kBaseline);
  CHECK(after({{Obstacle::Failed}}).candidate() == codegen::kBaseline);
}

TEST_CASE("candidates: a cap holds only for a capped candidate, and the refusal that cost the LTO is known") {
  CHECK(after({past(Limit::Block)}).way().register_caps == std::map<std::string, size_t>{{"k", 72}});
  CHECK(after({past(Limit::Block)}).why_no_lto() == nullptr);

  const Choice spilling = after({past(Limit::Block), past(Limit::Frame), past(Limit::Stack)});
  CHECK(spilling.way().register_caps.empty());
  CHECK(spilling.why_no_lto() == &spilling.refusals[1]);
}

TEST_CASE("candidates: code that relocatable assembly would spoil gets it only to call out") {
  CHECK(after({{Obstacle::IndirectCall}}, true).candidate() == Candidate{});
  CHECK(after({past(Limit::Stack), past(Limit::Stack)}, true).candidate() == Candidate{.has_lto = false});
  CHECK(after({{Obstacle::CallsOut}}, true).candidate().is_relocatable);
}

TEST_CASE("candidates: refusals only move down the list, and limits alone end at the baseline") {
  const auto place = [](const Choice& choice) { return std::ranges::find(codegen::kCandidates, choice.candidate()); };
  for (unsigned seed = 0; seed < 200; ++seed) {
    CAPTURE(seed);
    std::mt19937 random(seed);
    std::vector<codegen::Refusal> refusals;
    while (after(refusals).candidate() != codegen::kBaseline) {
      const auto before = place(after(refusals));
      refusals.push_back(past(static_cast<Limit>(random() % 4)));
      REQUIRE(place(after(refusals)) > before);
    }
  }
}

TEST_CASE("limits: a kernel keeps its largest block, unless it has launch bounds") {
  CHECK(!needs_baseline(Usage{.registers = 64}));
  CHECK(needs_baseline(Usage{.registers = 65}));
  CHECK(!needs_baseline(Usage{.registers = 255, .launch_bound = 256}));
  CHECK(breaks(Limit::Block, {.registers = 129}, {.registers = 122}));
  CHECK(!breaks(Limit::Block, {.registers = 128}, {.registers = 97}));
  CHECK(codegen::register_cap({.registers = 37}) == 64);
  CHECK(codegen::register_cap({.registers = 122}) == 128);
}

TEST_CASE("limits: a frame may grow a little, and a stack of unknown size not at all") {
  CHECK(!breaks(Limit::Frame, {.stack = {112}}, {.stack = {40}}));
  CHECK(breaks(Limit::Frame, {.stack = {1872}}, {.stack = {960}}));
  CHECK(!breaks(Limit::Stack, {.stack = {9000}}, {.stack = {8}}));

  const Usage baseline = recursing(400, 100, 24);
  CHECK(needs_baseline(baseline));
  CHECK(!breaks(Limit::Stack, recursing(1024, 100, 24), baseline));
  CHECK(breaks(Limit::Stack, recursing(1032, 100, 24), baseline));
  CHECK(breaks(Limit::Stack, recursing(400, 108, 24), baseline));
  CHECK(breaks(Limit::Stack, recursing(400, 100, 32), baseline));
}

}  // namespace
}  // namespace autordc::test
