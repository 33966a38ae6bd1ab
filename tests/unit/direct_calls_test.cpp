#include "autordc/ptx/direct_calls.hpp"

#include <random>
#include <set>

#include "autordc/binary/symbol_names.hpp"
#include "autordc/ptx/call_site.hpp"
#include "ptx_programs.hpp"

namespace autordc::test {
namespace {

using ptx::WhyIndirect;

std::string target(std::string_view name, std::string_view statements = "", std::string_view parameter = ".b32 a") {
  return fmt::format(
      ".func (.param .b32 r) {}(.param {}) {{ .reg .b32 %r<3>; .reg .b64 %rd<3>; {} st.param.b32 [r], 1; ret; }}\n",
      name, parameter, statements);
}

std::string pointer_call(std::string_view among_arguments = "") {
  return fmt::format(
      "{{ .param .b32 p; st.param.b32 [p], %r1; {} .param .b32 q; shape: .callprototype (.param .b32 _) _ (.param .b32 "
      "_); call (q), %rd1, (p), shape; ld.param.b32 %r2, [q]; }}",
      among_arguments);
}

ptx::Program with_table(std::string_view functions, std::string_view table, std::string_view call = pointer_call()) {
  return program_of(
      fmt::format("{}.visible .global .u64 table[] = {{{}}};\n"
                  ".visible .entry k() {{ .reg .b32 %r<3>; .reg .b64 %rd<3>; ld.global.u64 %rd1, [table]; {} ret; }}",
                  functions, table, call));
}

// Follows the kernel's branches with this function's address in the pointer, and returns what it calls.
Strings calls_for(const ptx::Program& program, std::string_view pointee) {
  const std::vector<ptx::Statement> statements = ptx::split_body(definition(program, "k").body);
  Strings called;
  bool differs = false;
  std::string_view goal;
  for (const ptx::Statement& statement : statements) {
    if (statement.form == ptx::Statement::Form::Label && statement.keyword == goal) goal = {};
    if (!goal.empty()) continue;
    if (statement.keyword == "mov.u64") differs = statement.tokens[2] != pointee;
    if (statement.is("bra") && (!statement.guard || differs)) goal = statement.tokens.back();
    if (const auto callee = statement.callee()) called.emplace_back(*callee);
  }
  return called;
}

std::string by_pointer(std::string_view function) { return name_in_scope("by_pointer", function); }

TEST_CASE("direct calls: a copy of each target stands for it where its address is taken" * needs("nvcc")) {
  ptx::Program program =
      with_table(target("f") + target("g") + target("wide", "", ".b64 a") + target("idle"), "f, g, wide");
  const ptx::CallReport report = make_calls_direct(program, true);
  CHECK(report.made_direct == 1);
  CHECK(report.indirect.empty());
  CHECK(names_in(program) == Strings{by_pointer("f"), by_pointer("g"), "f", "g", "idle", "k", "table", "wide"});
  CHECK(definition(program, "table").body == fmt::format("= {{{}, {}, wide}}", by_pointer("f"), by_pointer("g")));
  check_assembles(program);
}

TEST_CASE("direct calls: a pointer that is none of the targets never runs one of them") {
  const std::string functions = target("f") + target("g") + target("wide", "", ".b64 a");
  ptx::Program with_cast = with_table(functions, "f, g, wide");
  make_calls_direct(with_cast, true);
  CHECK(calls_for(with_cast, "wide") == Strings{"%rd1"});

  // Nothing is cast on its way into a vtable.
  ptx::Program without = with_table(functions + ".visible .global .u64 _ZTV1A[] = {wide};", "f, g");
  make_calls_direct(without, true);
  CHECK(calls_for(without, "0").empty());
  CHECK(count_word(definition(without, "k").body, "trap") == 1);
}

TEST_CASE("direct calls: a copy has the original's __shared__ variables, and calls by name keep the original" *
          needs("nvcc")) {
  const std::string shares = ".shared .b32 kept; st.shared.b32 [kept], 1;";
  const std::string calls_f =
      "{ .param .b32 p; .param .b32 q; st.param.b32 [p], 1; call.uni (q), f, (p); } mov.u64 %rd1, f;";
  ptx::Program program = with_table(target("f", shares) + target("g", shares + calls_f), "f, g");
  make_calls_direct(program, true);
  for (const std::string& name : Strings{"f", by_pointer("f")})
    CHECK(contains(definition(program, name).body, "[kept$of$f]"));
  CHECK(definition(program, "kept$of$g").kind == ptx::Kind::Shared);
  CHECK(contains(definition(program, "g").body, "(q), f, (p)"));
  CHECK(contains(definition(program, "g").body, "mov.u64 %rd1, " + by_pointer("f")));
  check_assembles(program);
}

TEST_CASE("direct calls: a pointer that is loaded among the arguments is loaded before it is tested" * needs("nvcc")) {
  ptx::Program program = with_table(target("f") + target("g"), "f, g", pointer_call("ld.global.u64 %rd1, [table+8];"));
  CHECK(make_calls_direct(program, true).made_direct == 1);
  const std::string& body = definition(program, "k").body;
  CHECK(body.rfind("[table+8]") < body.find("setp"));
  check_assembles(program);
}

TEST_CASE("direct calls: why a call stays indirect") {
  const auto why = [](ptx::Program program, bool has_all_targets = true) {
    return make_calls_direct(program, has_all_targets).indirect.back().reason;
  };
  CHECK(why(with_table(target("f"), "f"), false) == WhyIndirect::OutsideCode);
  CHECK(why(with_table(".extern .func (.param .b32 r) f(.param .b32 a);", "f")) == WhyIndirect::OutsideCode);
  CHECK(why(with_table(target("f", "", ".b64 a"), "f")) == WhyIndirect::NoTarget);
  CHECK(why(with_table(target("f", pointer_call()), "f")) == WhyIndirect::Recursion);
  CHECK(why(with_table(target("f", "{ .shared .b32 inner; }"), "f")) == WhyIndirect::UnknownForm);
  CHECK(why(with_table(target("f", "", ".align 16 .b32 a"), "f")) == WhyIndirect::UnknownForm);
  CHECK(why(with_table(target("f"), "f", pointer_call("$goal:"))) == WhyIndirect::UnknownForm);
  CHECK(why(with_table(target("f"), "f", pointer_call("mov.u32 %r1, 0; mov.u64 %rd1, 0;"))) ==
        WhyIndirect::UnknownForm);
}

TEST_CASE("direct calls: whatever a pointer holds, exactly that function is called") {
  for (unsigned seed = 0; seed < 200; ++seed) {
    CAPTURE(seed);
    std::mt19937 random(seed);
    Strings names(1 + (random() % (ptx::kMostDirectTargets + 3)));
    std::set<std::string> recursive;
    std::string functions;
    for (size_t index = 0; index < names.size(); ++index) {
      names[index] = fmt::format("f{}", index);
      if (random() % 8 == 0) recursive.insert(names[index]);
      functions += target(names[index], recursive.contains(names[index]) ? pointer_call() : "");
    }
    const bool has_all_targets = random() % 2 == 0;
    ptx::Program changed = with_table(functions, join(names, ", "));
    make_calls_direct(changed, has_all_targets);
    const ptx::Program program = ptx::read(ptx::write(changed));

    for (const std::string& name : names) {
      const bool stays = recursive.contains(name) || names.size() > ptx::kMostDirectTargets;
      REQUIRE(calls_for(program, stays ? name : by_pointer(name)) == Strings{stays ? "%rd1" : name});
      for (const ptx::Definition& user : program.definitions) REQUIRE((stays || !has(user.mentions, name)));
    }
    if (!has_all_targets) REQUIRE(calls_for(program, "someone_elses") == Strings{"%rd1"});
  }
}

}  // namespace
}  // namespace autordc::test
