#include "helpers.hpp"
#include "scenario.hpp"

namespace autordc::test {
namespace {

constexpr std::string_view kFloats = "float(float)";
constexpr std::string_view kInts = "int(int)";

// All have one prototype. An empty type means none.
SourceFile with_pointers(std::string_view called, std::string_view let_out, Facts facts = {}) {
  const std::string prototype = "(32)(32)";
  SourceFile source = file({}, facts);
  PointerFacts& pointers = source.code.pointers;
  pointers.knows_classes = pointers.knows_types = true;
  if (!called.empty()) {
    pointers.called_prototypes = pointers.open_prototypes = {prototype};
    pointers.pointer_types = {std::string(called)};
  }
  if (!let_out.empty()) {
    pointers.taken_prototypes = {prototype};
    pointers.targets = {{prototype, std::string(let_out), true}};
  }
  return source;
}

SourceFile without_types(SourceFile source) {
  source.code.pointers = {
      source.code.pointers.called_prototypes, source.code.pointers.taken_prototypes, {}, true, {}, {}};
  return source;
}

SourceFile without_twin(SourceFile source) {
  source.can_have_twin = false;
  return source;
}

const SourceFile kCaller = with_pointers(kFloats, {});
const SourceFile kTaker = with_pointers({}, kFloats);
const SourceFile kBoth = with_pointers(kFloats, kFloats);

TEST_CASE("pointers: a call with no target of its own joins every file that has one of its sizes") {
  const Scenario link{kCaller, file({}), kTaker, with_pointers({}, kInts)};
  CHECK(link.modes() == "PWPP");
  CHECK(link.islands() == "0+2+3");
  CHECK(!link.plan.islands[0].has_guess);
  CHECK(link.plan.guessed.empty());
  CHECK(link.plan.suspects.empty());
  CHECK(Scenario{kCaller}.modes() == "W");
}

TEST_CASE("pointers: a call with a target of its own joins the files that let out its type, on a guess") {
  const Scenario link{kBoth, kTaker, with_pointers({}, kInts)};
  CHECK(link.modes() == "PPW");
  CHECK(link.plan.islands[0].has_guess);
  CHECK(link.plan.guessed == std::set<size_t>{0, 1});
  CHECK(link.plan.suspects.size() == 1);
}

TEST_CASE("pointers: a call that stays in its function, or an address that stays in its file, joins nothing") {
  SourceFile closed = kBoth;
  closed.code.pointers.open_prototypes.clear();
  CHECK(Scenario{closed, kTaker}.modes() == "WW");
  SourceFile discreet = kTaker;
  discreet.code.pointers.targets[0].is_let_out = false;
  CHECK(Scenario{kCaller, discreet}.modes() == "WW");
}

TEST_CASE("pointers: sizes decide where types are unknown, or the user asked for rdc") {
  const SourceFile other = with_pointers({}, kInts);
  CHECK(Scenario{without_types(kBoth), other}.modes() == "PP");
  CHECK(Scenario{kBoth, without_types(other)}.modes() == "PP");
  const Facts asked{.has_rdc_meaning = true};
  CHECK(Scenario{with_pointers(kFloats, kFloats, asked), with_pointers({}, kInts, asked)}.modes() == "PP");

  SourceFile machine_code = file({}, {.build = plan::Build::ByHand});
  machine_code.code.pointers.taken_prototypes = {std::string(kAnyPrototype)};
  CHECK(Scenario{kBoth, machine_code}.islands() == "0+1");
}

TEST_CASE("pointers: virtual calls are judged by class, or by prototype where classes are unknown") {
  const auto maker = [](const std::string& root, bool knows_classes) {
    return SourceFile{{"", {}, {{}, {}, {"(32)(64)"}, knows_classes, {root}, {}}}};
  };
  const SourceFile caller{{"", {}, {{"(32)(64)"}, {}, {}, true, {}, {"5Shape"}}}};
  CHECK(Scenario{caller, maker("5Shape", true), maker("5Other", true), maker("", false)}.modes() == "PPWP");
}

TEST_CASE("pointers: a file that is not linked takes no part, and one that is left apart only for proof") {
  CHECK(Scenario{kCaller, {kTaker.code, {.linked = false}}}.modes() == "WU");
  CHECK(Scenario{kBoth, {kTaker.code, {.is_left_apart = true}}}.modes() == "WW");
  CHECK(Scenario{kCaller, {kTaker.code, {.is_left_apart = true}}}.modes() == "PP");
}

TEST_CASE("pointers: for want of a twin, only a guess between files that nvcc builds gives way") {
  const Scenario guess{kBoth, without_twin(kTaker)};
  CHECK(guess.modes() == "WW");
  CHECK(guess.plan.obstacles.empty());
  CHECK(Scenario{kCaller, without_twin(kTaker)}.plan.obstacles.size() == 1);
  CHECK(Scenario{{kBoth.code, {.build = plan::Build::Relocatable}}, without_twin(kTaker)}.plan.obstacles.size() == 1);
  // Its own function has the sizes of the call, but not its type.
  CHECK(Scenario{with_pointers(kFloats, kInts), without_twin(kTaker)}.plan.obstacles.size() == 1);
}

TEST_CASE("pointers: a file that lacks a twin does not keep the others apart") {
  CHECK(Scenario{without_twin(kBoth), kBoth, kTaker, kTaker}.islands() == "1+2+3");
  CHECK(Scenario{kBoth, kBoth, without_twin(kTaker), kTaker}.islands() == "0+1+3");
}

}  // namespace
}  // namespace autordc::test
