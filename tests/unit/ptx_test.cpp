#include "autordc/ptx/parser.hpp"

#include "helpers.hpp"

namespace autordc::test {
namespace {

TEST_CASE("ptx: variables have their kind, linkage and size") {
  const std::vector<ptx::Symbol> symbols = ptx::parse(R"(// .global .u32 in_a_comment;
    .version 8.0
    .target sm_90, debug
    .file 1 "a;b{.cu"
    .extern .global .align 4 .u32 outside;
    .visible .const .align 4 .b8 table[2][8] = {0, 1};
    .weak .global .attribute(.managed) .v4 .f32 merged;
    /* .global .u32 in_a_comment; */
    .extern .shared .align 16 .b8 dynamic[];
    .global .u64 pointers[3] = {generic(table), generic(outside)+4, generic(table)};
    .section .debug_info { .b64 table })");
  REQUIRE(symbols.size() == 5);
  const auto is = [&](size_t index, std::string_view name, ptx::Kind kind, ptx::Linkage linkage, uint64_t bytes) {
    const ptx::Symbol& symbol = symbols[index];
    return symbol.name == name && symbol.kind == kind && symbol.linkage == linkage && symbol.bytes == bytes;
  };
  CHECK(is(0, "outside", ptx::Kind::Global, ptx::Linkage::Extern, 4));
  CHECK(is(1, "table", ptx::Kind::Constant, ptx::Linkage::Visible, 16));
  CHECK(is(2, "merged", ptx::Kind::Global, ptx::Linkage::Weak, 16));
  CHECK(is(3, "dynamic", ptx::Kind::Shared, ptx::Linkage::Extern, 0));
  CHECK(is(4, "pointers", ptx::Kind::Global, ptx::Linkage::Private, 24));
  CHECK(symbols[4].mentions == std::vector<uint32_t>{0, 1});
}

TEST_CASE("ptx: calls are told from taken addresses, and a definition replaces its declaration") {
  const std::vector<ptx::Symbol> symbols = ptx::parse(R"(.version 8.0
    .extern .func (.param .b32 r) called(.param .b64 a, .param .align 4 .b8 b[12]);
    .func taken();
    .visible .entry kernel(.param .u64 p) .maxntid 1, 1, 1 {
      mov.u64 %rd1, taken;
      { call.uni (retval0), called, (param0, param1); }
      { prototype_0 : .callprototype ()_ (.param .b32 _); call %rd1, (param0), prototype_0; }
    }
    .func taken() { call.uni taken, (); })");
  REQUIRE(symbols.size() == 3);
  CHECK(symbols[0].prototype == "(32)(64,8x12)");
  CHECK(symbols[1].prototype == "()()");
  CHECK(symbols[1].calls.size() == 1);
  CHECK(symbols[1].bytes > 0);
  const ptx::Symbol& kernel = symbols[2];
  CHECK(kernel.kind == ptx::Kind::Kernel);
  CHECK(kernel.mentions == std::vector<uint32_t>{1});
  CHECK(kernel.called_prototypes == Strings{"()(32)"});
  REQUIRE(kernel.calls.size() == 2);
  CHECK(kernel.calls[0].callee == 0U);
  CHECK(!kernel.calls[1].callee);
}

TEST_CASE("ptx: only a branch back makes a loop") {
  const std::vector<ptx::Symbol> symbols = ptx::parse(R"(.version 8.0
    .func f() {
      call f; bra $later;
      $outer: call f; $inner: call f; @%p1 bra $inner; @%p2 bra.uni $outer; call f; bra $outer;
      $later: call f;
    })");
  std::vector<unsigned> depths;
  for (const ptx::Call& call : symbols.at(0).calls) depths.push_back(call.loop_depth);
  CHECK(depths == std::vector<unsigned>{0, 1, 2, 1, 0});
}

TEST_CASE("ptx: many loops around many calls cost their sum, not their product") {
  constexpr unsigned kCount = 100'000;
  std::string labels, calls, branches;
  for (unsigned loop = 0; loop < kCount; ++loop) {
    labels += fmt::format("$l{}:", loop);
    calls += "call f;";
    branches += fmt::format("bra $l{};", loop);
  }
  const std::string text = fmt::format(".version 8.0\n.func f() {{{}{}{}}}", labels, calls, branches);
  CHECK(ptx::parse(text).at(0).calls.back().loop_depth == kCount);
}

TEST_CASE("ptx: deep nesting costs no stack") {
  const std::string text =
      fmt::format(".version 8.0\n.func f() {}{}", std::string(500'000, '{'), std::string(500'000, '}'));
  CHECK(ptx::parse(text).size() == 1);
}

TEST_CASE("ptx: other text is refused") {
  CHECK_REFUSED(ptx::parse("int main() {}"), "does not start with .version");
  CHECK_REFUSED(ptx::parse(".version 8.0\n.func f() { ret;"), "ends in the middle");
  CHECK_REFUSED(ptx::parse(".version 8.0\nstray;"), "unexpected 'stray'");
}

TEST_CASE("ptx: only the named extern variables are defined") {
  const std::string text = ".version 8.0\n.extern .global .u32 a;\n.extern .const .u32 b;\n.visible .global .u32 c;\n";
  CHECK(ptx::with_linkage(text, {"b", "c"}, ptx::Linkage::Extern, ptx::Linkage::Weak) ==
        replace_all(text, ".extern .const", ".weak .const"));
}

}  // namespace
}  // namespace autordc::test
