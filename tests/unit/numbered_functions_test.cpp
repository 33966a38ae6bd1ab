#include "autordc/ptx/numbered_functions.hpp"

#include "autordc/ptx/call_site.hpp"
#include "autordc/ptx/direct_calls.hpp"
#include "autordc/ptx/linker.hpp"
#include "ptx_programs.hpp"

namespace autordc::test {
namespace {

using ptx::function_number;

constexpr std::string_view kCallOfNumber =
    "{ .param .b64 p; st.param.b64 [p], %rd1; shape: .callprototype ()_ (.param .b64 _); call %rd1, (p), shape; }";

std::string to_number(std::string_view name, std::string_view parameter = ".b64 a") {
  return fmt::format(".func {}(.param {}) {{ ret; }}\n", name, parameter);
}

// Also checks that what the definitions say of their text is true.
ptx::Program numbered(std::string_view before, std::string_view statements, const Strings& more_targets = {}) {
  ptx::Program program =
      program_of(fmt::format("{}.visible .entry k() {{ .reg .b64 %rd<3>; {} ret; }}", before, statements));
  for (ptx::Definition& defined : program.definitions) defined.origin = 7;
  number_functions(program, more_targets);

  const ptx::Program read_again = ptx::read(ptx::write(program));
  for (ptx::Definition defined : program.definitions) {
    ptx::Definition expected = definition(read_again, defined.name);
    sort_unique(defined.mentions);
    sort_unique(expected.mentions);
    CHECK(defined.mentions == expected.mentions);
    CHECK(defined.callees == expected.callees);
    CHECK(defined.calls_through_pointers == expected.calls_through_pointers);
    CHECK(defined.origin == 7);
  }
  return program;
}

// Follows the branches for this number, up to "trap" or to the function that is called or whose address is taken.
std::string outcome_of_number(const ptx::Definition& function, uint64_t number) {
  bool holds = false;
  std::string_view goal;
  for (const ptx::Statement& statement : ptx::split_body(function.body)) {
    const std::vector<std::string_view>& tokens = statement.tokens;
    if (statement.keyword == goal) goal = {};
    if (!goal.empty() || (statement.guard && !holds)) continue;
    if (statement.keyword == "setp.ne.u64") holds = number != leading_number(tokens[4]);
    if (statement.keyword == "setp.ge.u64") holds = number >= leading_number(tokens[4]);
    if (statement.is("bra")) goal = tokens.back();
    if (statement.is("trap")) return "trap";
    if (statement.keyword == "mov.u64") return std::string(tokens[2]);
    if (const auto callee = statement.callee()) return std::string(*callee);
  }
  return {};
}

TEST_CASE("numbered functions: the number is a stored format") {
  CHECK(function_number("_Z3nopv") == 5379857789749388928U);
  for (const std::string_view name : {"f$own12", "f$file1", "f$part2$", "f$own3$file1"})
    CHECK(function_number(name) == function_number("f"));
  CHECK(function_number("f$1") != function_number("f"));
}

TEST_CASE("numbered functions: each address of a function becomes its number") {
  const ptx::Program program = numbered(
      to_number("f") + ".entry child() { ret; }\n.global .u64 all[] = {f, child};\n.global .u8 b[] = {0xFF00(f)};",
      "mov.u64 %rd1, f; mov.u64 %rd2, child; { .param .b64 p; call.uni f, (p); }");
  CHECK(definition(program, "all").body == fmt::format("= {{{}, child}}", function_number("f")));
  CHECK(definition(program, "b").body == fmt::format("= {{0xFF00({})}}", function_number("f")));
  CHECK(contains(definition(program, "k").body, fmt::format("%rd1, {};", function_number("f"))));
  CHECK(definition(program, "k").mentions == Strings{"child"});
  CHECK(definition(program, "k").callees == Strings{"f"});
}

TEST_CASE("numbered functions: a call tests for each function that fits it, and traps for others") {
  const ptx::Program program =
      numbered(fmt::format("{}{}{}{}{}.extern .func outside(.param .b64 a);\n"
                           ".extern .func __cxa_pure_virtual(.param .b64 a);\n"
                           ".global .u64 all[] = {{f, narrow, aligned, outside, __cxa_pure_virtual}};",
                           to_number("f"), to_number("named"), to_number("idle"), to_number("narrow", ".b32 a"),
                           to_number("aligned", ".align 16 .b64 a")),
               kCallOfNumber, {"named", "lacking"});
  for (const std::string_view name : {"f", "named", "outside"})
    CHECK(outcome_of_number(definition(program, "k"), function_number(name)) == name);
  CHECK(outcome_of_number(definition(program, "k"), 0) == "trap");
  CHECK(names_in(ptx::link({program}, {"k"})) == Strings{"f", "k", "named", "outside"});
  CHECK(outcome_of_number(definition(numbered("", kCallOfNumber), "k"), 0) == "trap");
}

TEST_CASE("numbered functions: calls with many targets share a function that finds the address") {
  Strings names;
  std::string functions;
  while (names.size() <= ptx::kMostDirectTargets)
    functions += to_number(names.emplace_back(fmt::format("f{}", names.size())));
  ptx::Program program = numbered(functions, fmt::format("{}{}", kCallOfNumber, kCallOfNumber), names);

  const ptx::Definition& kernel = definition(program, "k");
  REQUIRE(kernel.callees.size() == 1);
  CHECK(contains(kernel.body, "st.param.b64 [p], %rd1;"));
  CHECK(contains(kernel.body, "call %autordc_function, (p), shape;"));
  const ptx::Definition& search = definition(program, kernel.callees[0]);
  for (const std::string& name : names) {
    CHECK(outcome_of_number(search, function_number(name)) == name);
    CHECK(outcome_of_number(search, function_number(name) - 1) == "trap");
  }
  CHECK(make_calls_direct(program, true).indirect.at(0).reason == ptx::WhyIndirect::ManyTargets);
}

TEST_CASE("numbered functions: two functions with one number are refused, and so is a call of an unknown form") {
  const std::string twins = to_number("_Z1fv") + to_number("_Z1fv$part1");
  CHECK_NOTHROW(numbered(twins, "mov.u64 %rd1, _Z1fv;"));
  CHECK_THROWS_WITH_AS(numbered(twins, "mov.u64 %rd1, _Z1fv;", {"_Z1fv$part1"}), doctest::Contains("f()"), Error);
  CHECK_THROWS_AS(numbered("", "shape: .callprototype ()_ (); call %rd1, (), shape;"), Error);
  CHECK_THROWS_AS(numbered("", "{ .reg .b64 t; shape: .callprototype ()_ (); call t, (), shape; }"), Error);
}

}  // namespace
}  // namespace autordc::test
