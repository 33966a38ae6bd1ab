// Which of a file's images serves a target. A GPU cannot run machine code of another generation.
#include "autordc/codegen/images.hpp"

#include "helpers.hpp"

namespace autordc::test {
namespace {

plan::Unit member_built_for(const Strings& architectures, bool has_record) {
  plan::Unit member{.name = "a.o"};
  if (has_record) member.record.emplace();
  for (const std::string& text : architectures) member.targets.push_back(Target::machine_code({text}));
  return member;
}

std::string code_serving(const plan::Unit& member, const std::string& gpu) {
  return codegen::architecture_for(member, Target::machine_code({gpu})).value_or(Architecture{"nothing"}).text;
}

TEST_CASE("images: a file that is assembled at the link serves all later GPUs") {
  const plan::Unit member = member_built_for({"80"}, true);
  CHECK(code_serving(member, "75") == "nothing");
  CHECK(code_serving(member, "86") == "80");
  CHECK(code_serving(member, "90") == "80");
}

TEST_CASE("images: machine code serves only later GPUs of its own generation") {
  for (const bool has_record : {false, true}) {
    CAPTURE(has_record);
    plan::Unit member = member_built_for({"80", "100"}, has_record);
    if (has_record) member.options.lto_obstacle = obstacle_of_option("device-debug");

    CHECK(code_serving(member, "75") == "nothing");
    CHECK(code_serving(member, "86") == "80");
    CHECK(code_serving(member, "87") == "nothing");
    CHECK(code_serving(member, "90") == "nothing");
    CHECK(code_serving(member, "103") == "100");
    CHECK(code_serving(member, "120") == "nothing");
  }
}

TEST_CASE("images: old machine code does not hide the PTX from which a newer GPU can be served") {
  plan::Unit member = member_built_for({"86"}, false);
  member.targets.push_back(Target::ptx({"75"}));
  CHECK(code_serving(member, "89") == "86");
  CHECK(code_serving(member, "90") == "75");
}

}  // namespace
}  // namespace autordc::test
