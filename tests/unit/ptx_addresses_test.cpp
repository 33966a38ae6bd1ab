// What PTX does with an address.
#include "autordc/ptx/addresses.hpp"

#include <doctest/doctest.h>

namespace autordc {
namespace {

constexpr std::string_view kTableAddress = "mov.u64 %rd1, table; cvta.global.u64 %rd2, %rd1; add.s64 %rd3, %rd2, %rd9;";

// Of the first symbol, in words.
std::string access_in(std::string_view code, ptx::Callers callers = ptx::Callers::AnyFile) {
  const std::string text = fmt::format(".version 8.0\n.target sm_90\n{}", code);
  const ptx::Access access = ptx::accesses(ptx::parse(text), callers).at(0);
  return std::string(trim(fmt::format("{}{}{}{}", access.loads ? "loads " : "", access.stores ? "stores " : "",
                                      access.compares ? "compares " : "", access.leaks ? "leaks" : "")));
}

std::string access_to_table(std::string_view body, std::string_view functions = {}) {
  return access_in(fmt::format(".global .b8 table[8];\n{}\n.entry k() {{\n{}{}\n}}\n", functions, kTableAddress, body));
}

TEST_CASE("addresses: each kind of use is told apart, whatever the order of the instructions") {
  CHECK(access_to_table("ld.global.u32 %r1, [table+4]; st.u32 [%rd9], %r1;") == "loads");
  CHECK(access_to_table("ld.v2.u32 {%r1, %r2}, [%rd3]; setp.eq.u32 %p, %r1, %r2;") == "loads");
  CHECK(access_to_table("st.global.u32 [%rd4], %r1; mov.u64 %rd4, %rd3;") == "stores");
  CHECK(access_to_table("setp.eq.u64 %p, %rd3, %rd8;") == "compares");
  CHECK(access_to_table("mov.b64 {%r1, %r2}, %rd3; st.u32 [%rd9], %r2;") == "leaks");
  CHECK(access_to_table("cp.async.ca.shared::cta.global [%r1], [%rd3], 4;") == "leaks");
}

TEST_CASE("addresses: a test for null or for the array's own end compares nothing") {
  CHECK(access_to_table("setp.eq.u64 %p, %rd3, 0; setp.ne.u64 %p, %rd3, %rd2;").empty());
}

TEST_CASE("addresses: a counter is read only if its value goes elsewhere") {
  const std::string increment = "ld.u32 %r1, [%rd3]; add.s32 %r2, %r1, 1; st.u32 [%rd3], %r2;";
  CHECK(access_to_table(increment) == "stores");
  CHECK(access_to_table(increment + "st.u32 [%rd8], %r2;") == "loads stores");
  CHECK(access_to_table("atom.global.add.u32 %r1, [%rd3], 1;") == "stores");
  CHECK(access_to_table("atom.global.add.u32 %r1, [%rd3], 1; setp.eq.u32 %p, %r1, 0;") == "loads stores");
}

TEST_CASE("addresses: one is followed into the module's own functions, and leaks into any other") {
  const std::string call = "{ st.param.b64 [param0], %rd8; st.param.b64 [param1], %rd3; call f, (param0, param1); }";
  const std::string head = ".func f(.param .b64 a, .param .b64 b)";
  const std::string copies =
      "{ ld.param.u64 %rd1, [a]; ld.param.u64 %rd2, [b]; ld.u32 %r1, [%rd2]; st.u32 [%rd1], %r1; }";
  CHECK(access_to_table(call, head + copies) == "loads");
  CHECK(access_to_table(call, ".extern " + head + ";") == "leaks");
}

TEST_CASE("addresses: a result is followed to the callers, and leaks if another file may be one") {
  const std::string code = R"(.global .u32 value;
    .visible .func (.param .b64 result) place() { mov.u64 %rd1, value; st.param.b64 [result], %rd1; ret; }
    .func dead() { ld.u32 %r1, [value]; st.u32 [%rd1], %r1; }
    .entry k() { { call.uni (retval0), place, (); ld.param.b64 %rd1, [retval0]; } st.u32 [%rd1], 1; })";
  CHECK(access_in(code, ptx::Callers::OwnKernels) == "stores");
  CHECK(access_in(code, ptx::Callers::AnyFile) == "loads stores leaks");
}

TEST_CASE("addresses: a call is open unless its pointer is chosen among the function's own") {
  const auto open_calls = [](std::string_view pointer) {
    const std::string text = fmt::format(
        ".version 8.0\n"
        ".target sm_90\n"
        ".func f() {{}}\n"
        ".func g() {{}}\n"
        ".entry k() {{{}{{ p: .callprototype _ (); call %rd3, (), p; }} }}",
        pointer);
    return ptx::open_prototypes(ptx::parse(text).back());
  };
  CHECK(open_calls("mov.u64 %rd1, f; mov.u64 %rd2, g; setp.eq.u32 %p, %r1, 0; selp.b64 %rd3, %rd1, %rd2, %p;").empty());
  CHECK(open_calls("mov.u64 %rd1, f; ld.u64 %rd2, [%rd9]; selp.b64 %rd3, %rd1, %rd2, %p;") == Strings{"()()"});
}

TEST_CASE("addresses: only inline PTX declares state in a function") {
  const auto declares = [](std::string_view body) {
    const std::string text = fmt::format(".version 8.0\n.target sm_90\n.func f() {{\n{}\n}}", body);
    return ptx::parse(text).back().declares_state;
  };
  CHECK(declares("{ .global .u32 last; }"));
  CHECK(declares("// begin inline asm\n.shared .u32 tile;\n// end inline asm\n"));
  CHECK(!declares("// demoted variable\n.shared .u32 tile; ld.global.u32 %r1, [%rd1];"));
}

}  // namespace
}  // namespace autordc
