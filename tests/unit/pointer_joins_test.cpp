#include "helpers.hpp"
#include "scenario.hpp"

namespace autordc::test {
namespace {

SourceFile with_pointers(const Strings& called, const Strings& taken, plan::Unit facts = {}) {
  return {{"", {}, {called, taken, {}, true, {}, {}}}, facts};
}

SourceFile without_twin(SourceFile source) {
  source.can_have_twin = false;
  return source;
}

const SourceFile kCaller = with_pointers({"(32)(32)"}, {});
const SourceFile kTaker = with_pointers({}, {"(32)(32)"});

TEST_CASE("pointers: a call with no target of its own joins the files that have one") {
  const Scenario link{kCaller, with_pointers({}, {"(64)(64)"}), kTaker, kTaker};
  CHECK(link.modes() == "PWPP");
  CHECK(link.islands() == "0+2+3");
  CHECK(link.plan.islands[0].joined_by_pointer);
  CHECK(link.plan.suspects.empty());
}

TEST_CASE("pointers: a call with a target of its own is only a suspect, unless the user asked for rdc") {
  const Scenario link{with_pointers({"(32)(32)"}, {"(32)(32)"}), kTaker};
  CHECK(link.modes() == "WW");
  REQUIRE(link.plan.suspects.size() == 1);
  CHECK(link.plan.suspects[0].callers == std::vector<size_t>{0});
  CHECK(link.plan.suspects[0].address_takers == std::vector<size_t>{0, 1});
  const plan::Unit asked{.has_rdc_meaning = true};
  CHECK(Scenario{with_pointers({"()()"}, {"()()"}, asked), with_pointers({}, {"()()"}, asked)}.modes() == "PP");
}

TEST_CASE("pointers: virtual calls are judged by class, or by prototype where classes are unknown") {
  const auto maker = [](const std::string& root, bool knows_classes) {
    return SourceFile{{"", {}, {{}, {}, {"(32)(64)"}, knows_classes, {root}, {}}}};
  };
  const SourceFile caller{{"", {}, {{"(32)(64)"}, {}, {}, true, {}, {"5Shape"}}}};
  CHECK(Scenario{caller, maker("5Shape", true), maker("5Other", true), maker("", false)}.modes() == "PPWP");
}

TEST_CASE("pointers: files that are not linked, or whose join failed, take no part") {
  CHECK(Scenario{kCaller, {kTaker.code, {.linked = false}}}.modes() == "WU");
  CHECK(Scenario{kCaller, {kTaker.code, {.may_join_by_pointer = false}}}.modes() == "WW");
}

TEST_CASE("pointers: a join that lacks a twin is dropped, and is no obstacle") {
  const Scenario link{kCaller, without_twin(kTaker)};
  CHECK(link.modes() == "WW");
  CHECK(link.plan.dropped_pointer_joins == std::vector<size_t>{1});
  CHECK(link.plan.obstacles.empty());
}

TEST_CASE("pointers: a file that lacks a twin does not keep the others apart") {
  CHECK(Scenario{without_twin(kCaller), kCaller, kTaker, kTaker}.islands() == "1+2+3");
  CHECK(Scenario{kCaller, kCaller, without_twin(kTaker), kTaker}.islands() == "0+1+3");
}

}  // namespace
}  // namespace autordc::test
