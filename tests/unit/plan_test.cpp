#include "helpers.hpp"
#include "scenario.hpp"

namespace autordc::test {
namespace {

using plan::Build;

TEST_CASE("plan: a provider lends, and a bystander is not compiled again") {
  const Scenario link{importer("k", "f"), file({kernel("lone"), function("helper")}),
                      file({function("f"), kernel("own", {0})})};
  CHECK(link.modes() == "RWL");
  CHECK(link.islands() == "0+2");
  CHECK(link.twins_made == std::vector<size_t>{2});
  REQUIRE(link.plan.edges.size() == 1);
  CHECK(link.plan.edges[0].provider == 2);
  CHECK(link.plan.edges[0].reason == plan::Reason::Function);
  CHECK(link.plan.edges[0].symbol == "f");
}

TEST_CASE("plan: a twin's imports are followed, but not those of its dead code") {
  const Scenario link{importer("k", "f"),
                      file({function("f", {2}), function("dead", {3}), imported("g"), imported("h")}),
                      file({function("g")}), file({function("h")})};
  CHECK(link.modes() == "RLLW");
  CHECK(link.islands() == "0+1+2");
}

TEST_CASE("plan: files that share nothing form separate islands") {
  const Scenario link{importer("a", "f"), importer("b", "g"), file({function("g")}), file({function("f")})};
  CHECK(link.islands() == "0+3 1+2");
}

TEST_CASE("plan: what has an identity promotes its file, and a literal does not") {
  const auto modes_with = [](const DeviceSymbol& used) {
    return Scenario{importer("k", "f"), file({function("f", {1}), used})}.modes();
  };
  CHECK(modes_with(variable("state")) == "RP");
  CHECK(modes_with(kernel("child")) == "RP");
  CHECK(modes_with({.name = "indirect", .touches_pointers = true}) == "RP");
  CHECK(modes_with({.name = "$str", .kind = SymbolKind::Literal}) == "RL");
}

TEST_CASE("plan: an extern variable promotes both sides, and with no definition neither") {
  const SourceFile user = file({kernel("k", {1}), variable("v", Linkage::Imported)});
  const Scenario joined{user, file({variable("v")})};
  CHECK(joined.modes() == "PP");
  CHECK(joined.plan.promoted_for == std::vector<std::optional<std::string_view>>{"v", "v"});
  const Scenario alone{user};
  CHECK(alone.modes() == "W");
  REQUIRE(alone.plan.variables_defined_nowhere.size() == 1);
  CHECK(alone.plan.variables_defined_nowhere[0].symbol == "v");
}

TEST_CASE("plan: copies of an inline variable are joined") {
  const SourceFile sharer = file({variable("count", Linkage::Weak)});
  CHECK(Scenario{sharer}.modes() == "W");
  CHECK(Scenario{sharer, file({variable("other", Linkage::Weak)}), sharer}.islands() == "0+2");
}

TEST_CASE("plan: providers are chosen as a linker chooses") {
  const SourceFile user = importer("k", "f");
  const SourceFile weak = file({function("f", {}, Linkage::Weak)});
  const SourceFile strong = file({function("f")});
  const SourceFile member = file({function("f")}, {.linked = false});
  CHECK(Scenario{user, weak, strong}.modes() == "RWL");
  CHECK(Scenario{user, weak, weak}.modes() == "RLW");
  CHECK(Scenario{user, member, weak}.modes() == "RUL");
  CHECK(Scenario{user, member, member}.modes() == "RLU");
  CHECK(Scenario{user, {weak.code, {}, false}, weak}.modes() == "RWL");
  CHECK(Scenario{user, weak, {weak.code, {.build = Build::Relocatable}}}.twins_made.empty());
  CHECK(Scenario{user, strong, strong}.plan.islands.at(0).duplicates == std::vector<std::string_view>{"f"});
}

TEST_CASE("plan: two strong definitions clash only within one island") {
  const Scenario link{importer("a", "f"),       file({function("f"), function("same")}),
                      importer("b", "g"),       file({function("g"), function("same")}),
                      file({function("same")}), importer("b", "g")};
  REQUIRE(link.islands() == "0+1 2+3+5");
  CHECK(link.plan.islands[0].duplicates.empty());
  CHECK(link.plan.islands[1].duplicates == std::vector<std::string_view>{"b"});
}

TEST_CASE("plan: what is missing is noted with who needs it") {
  const Scenario missing{importer("k", "f"), file({function("f", {}, Linkage::Private)})};
  REQUIRE(missing.plan.unresolved.size() == 1);
  CHECK(missing.plan.unresolved[0].symbol == "f");
  const Scenario failed{importer("k", "f"), {file({function("f")}).code, {}, false}};
  REQUIRE(failed.plan.obstacles.size() == 1);
  CHECK(failed.plan.obstacles[0].unit == 1);
  CHECK(failed.plan.obstacles[0].user == 0U);
}

TEST_CASE("plan: files compiled with -dc stay together, and all their code counts") {
  const Scenario link{file({function("dead", {1}), imported("f")}, {.build = Build::ByHand}),
                      file({kernel("k")}, {.build = Build::ByHand}), file({function("f")})};
  CHECK(link.islands() == "0+1+2");
}

TEST_CASE("plan: the user's own device link is redone only if something else needs its code") {
  const Facts covered{.build = Build::ByHand, .in_users_dlink = 7};
  const SourceFile one = file({function("f")}, covered);
  const SourceFile other = file({kernel("own")}, covered);
  CHECK(Scenario{one, other}.islands().empty());
  CHECK(Scenario{one, other, importer("k", "f")}.islands() == "0+1+2");
}

TEST_CASE("plan: a pointer joins the user's own device link only to a file that is ours to decide") {
  SourceFile caller = file({kernel("call")}, {.build = Build::ByHand, .in_users_dlink = 7});
  caller.code.pointers.called_prototypes = {"(32)(32)"};
  const auto taker = [](Facts facts) {
    SourceFile made = file({kernel("take")}, facts);
    made.code.pointers.taken_prototypes = {"(32)(32)"};
    return made;
  };
  CHECK(Scenario{caller, taker({})}.islands() == "0+1");
  CHECK(Scenario{caller, taker({.build = Build::ByHand, .in_users_dlink = 8})}.islands().empty());
  CHECK(Scenario{caller, taker({.build = Build::ByHand})}.islands() == "1");
}

TEST_CASE("plan: users of the device runtime form one island") {
  const Scenario link{importer("a", "cudaMalloc"),
                      file({kernel("b", {1}), imported("cudaFree")}, {.calls_runtime_stubs = true}),
                      file({function("cudaMalloc"), function("cudaFree")}, {.build = Build::DeviceRuntime})};
  CHECK(link.modes() == "RPR");
  CHECK(link.islands() == "0+1+2");
}

TEST_CASE("plan: the twins of a chain are asked for in one round if the records tell where it leads") {
  SourceFile middle = file({function("f", {1}), imported("g"), function("unused", {3}), imported("h")});
  const SourceFile last = file({function("g")});
  const SourceFile idle = file({function("h")});
  CHECK(Scenario{importer("k", "f"), middle, last, idle}.rounds == 2);

  middle.code.symbols[0].leads_to = {"g"};
  middle.code.symbols[2].leads_to = {"h"};
  const Scenario link{importer("k", "f"), middle, last, idle};
  CHECK(link.rounds == 1);
  CHECK(link.twins_made == std::vector<size_t>{1, 2});
}

}  // namespace
}  // namespace autordc::test
