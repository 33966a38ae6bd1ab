#include "autordc/ptx/library_variables.hpp"

#include "ptx_programs.hpp"

namespace autordc::test {
namespace {

constexpr std::string_view kBorrowedAndOwn =
    ".version 8.0\n.target sm_90\n.address_size 64\n"
    ".extern .global .align 4 .b8 count[16];\n"
    ".visible .global .attribute(.managed) .align 4 .u32 managed = 1;\n"
    ".const .align 4 .b8 theirs[16] = {1};\n"
    ".const .align 4 .b8 mine[16];\n";

std::string using_variables(std::string_view name, std::string_view statements) {
  return fmt::format(".visible .entry {}() {{ .reg .pred %p; .reg .b32 %r<9>; .reg .b64 %rd<9>; {} ret; }}\n", name,
                     statements);
}

std::string from_table(std::string_view rest) {
  return ptx::with_addresses_from_table(fmt::format("{}{}", kBorrowedAndOwn, rest),
                                        {{"count", 0}, {"managed", 1}, {"theirs", 2}, {"absent", 3}}, 4);
}

// What becomes of the statements.
std::string after_table_loads(std::string_view statements) {
  const std::string text = from_table(using_variables("k", statements));
  const size_t start = text.find("trap;") + 5;
  return replace_all(trim(text.substr(start, text.rfind("ret;") - start)), "%autordc_variable_", "%v");
}

// Whether a function that has these statements changes the loads of another, which reads only its own constant.
bool makes_all_generic(std::string_view statements) {
  const std::string other = using_variables("other", "mov.u64 %rd1, mine; ld.const.u32 %r1, [%rd1];");
  return !contains(from_table(using_variables("k", statements) + other), other);
}

TEST_CASE("library variables: the table takes the place of every declaration") {
  const ptx::Program program = ptx::read(from_table(".visible .global .align 4 .b8 count[16] = {1};\n"));
  CHECK(names_in(program) == Strings{"autordc_library_variables", "mine"});
  CHECK(contains(ptx::write(program), ".weak .const .align 8 .u64 autordc_library_variables[4];"));
}

TEST_CASE("library variables: a function loads each address once, and tests one") {
  const std::string text = from_table(using_variables(
      "k", "loop: st.global.u32 [managed], 1; ld.const.u32 %r1, [theirs]; st.global.u32 [managed], 2; bra loop;"));
  CHECK(count_word(text, "autordc_library_variables") == 3);
  CHECK(contains(text, "ld.const.u64 %autordc_variable_1, [autordc_library_variables+8];"));
  CHECK(contains(text, "ld.const.u64 %autordc_variable_2, [autordc_library_variables+16];"));
  CHECK(count_word(text, "trap") == 1);
  CHECK(text.find("trap") < text.find("loop:"));
}

TEST_CASE("library variables: a register stands wherever a global variable's name stood") {
  CHECK(after_table_loads("atom.global.add.u32 %r1, [count+8], 1; @%p mov.u64 %rd1, managed; "
                          "cvta.global.u64 %rd2, count+4;") ==
        "atom.global.add.u32 %r1, [%v0+8], 1; @%p mov.u64 %rd1, %v1; cvta.global.u64 %rd2, %v0+4;");
}

TEST_CASE("library variables: a register of inline PTX hides a variable of its name") {
  CHECK(after_table_loads("{ .reg .b32 count; mov.u32 count, 1; } st.global.u32 [count], 1;") ==
        "{ .reg .b32 count; mov.u32 count, 1; } st.global.u32 [%v0], 1;");
}

TEST_CASE("library variables: only the loads from the library's constants change") {
  CHECK(after_table_loads("ld.const.v2.u32 {%r1, %r2}, [theirs+8]; mov.u64 %rd1, theirs; mov.u64 %rd2, mine; "
                          "mad.wide.s32 %rd3, %r1, 4, %rd1; ld.const.u32 %r3, [%rd3]; ld.const.u32 %r4, [%rd2]; "
                          "cvta.const.u64 %rd4, %rd3; cvta.const.u64 %rd5, %rd2;") ==
        "ld.global.nc.v2.u32 {%r1, %r2}, [%v2+8]; mov.u64 %rd1, %v2; mov.u64 %rd2, mine; "
        "mad.wide.s32 %rd3, %r1, 4, %rd1; ld.global.nc.u32 %r3, [%rd3]; ld.const.u32 %r4, [%rd2]; "
        "cvta.global.u64 %rd4, %rd3; cvta.const.u64 %rd5, %rd2;");
}

TEST_CASE("library variables: the distance between two addresses may index the program's own constant") {
  const std::string_view statements =
      "mov.u64 %rd1, theirs; add.s64 %rd2, %rd1, 8; sub.s64 %rd3, %rd2, %rd1; "
      "mov.u64 %rd4, mine; add.s64 %rd5, %rd4, %rd3; ld.const.u32 %r1, [%rd5];";
  CHECK(after_table_loads(statements) == replace_all(statements, "theirs", "%v2"));
}

TEST_CASE("library variables: all addresses become generic only if the library's cannot be kept apart") {
  const auto after_taking = [](std::string_view rest) {
    return makes_all_generic(fmt::format("mov.u64 %rd1, theirs; {}", rest));
  };
  CHECK_FALSE(after_taking("loop: add.s64 %rd1, %rd1, 4; setp.ne.s64 %p, %rd1, %rd2; @%p bra loop;"));
  CHECK_FALSE(after_taking("selp.b64 %rd2, %rd1, 0, %p; mov.u64 %rd2, 0;"));
  CHECK_FALSE(after_taking("cvta.to.const.u64 %rd3, %rd4;"));
  CHECK(after_taking("cvta.const.u64 %rd2, %rd1; cvta.to.const.u64 %rd3, %rd4;"));
  CHECK(after_taking("@%p mov.u64 %rd1, mine;"));
  CHECK(after_taking("ld.global.u64 %rd1, [%rd2];"));
  CHECK(after_taking("st.global.u64 [%rd2], %rd1;"));
  CHECK(after_taking("mov.b64 {%r1, %r2}, %rd1;"));
  CHECK(after_taking("mov.u64 %rd2, mine; sub.s64 %rd3, %rd2, %rd1;"));
}

TEST_CASE("library variables: with generic addresses, loads by name keep their space") {
  const std::string_view statements =
      "mov.u64 %rd1, theirs; mov.u64 %rd2, mine; selp.b64 %rd3, %rd1, %rd2, %p; ld.const.u32 %r1, [%rd3+4]; "
      "cvta.const.u64 %rd4, %rd3; cvta.to.const.u64 %rd5, %rd4; cvta.const.u64 %rd6, mine; "
      "ld.const.u32 %r2, [mine+4]; ld.const.u32 %r3, [theirs];";
  CHECK(after_table_loads(statements) ==
        "mov.u64 %rd1, %v2; cvta.const.u64 %rd2, mine; selp.b64 %rd3, %rd1, %rd2, %p; ld.u32 %r1, [%rd3+4]; "
        "mov.u64 %rd4, %rd3; mov.u64 %rd5, %rd4; cvta.const.u64 %rd6, mine; "
        "ld.const.u32 %r2, [mine+4]; ld.global.nc.u32 %r3, [%v2];");
  CHECK(contains(from_table(".global .u64 both[2] = {mine, generic(mine)};\n" + using_variables("k", statements)),
                 "{generic(mine), generic(mine)}"));
}

TEST_CASE("library variables: debug information gets 0 for the address") {
  CHECK(contains(from_table(".section .debug_info\n{\n.b64 count\n.b64 mine\n}\n"), ".b64 0\n.b64 mine\n"));
}

TEST_CASE("library variables: an address that the table cannot give is refused") {
  CHECK_THROWS_WITH_AS(from_table(".global .u64 _ZN1n1pE = generic(count)+4;"),
                       doctest::Contains("n::p holds the address of count"), Error);
  CHECK_NOTHROW(from_table(".global .u64 absent = generic(count);"));
  CHECK_THROWS_WITH_AS(after_table_loads("mov.u32 %r1, theirs;"), doctest::Contains("theirs is taken in 32 bits"),
                       Error);
  CHECK_THROWS_AS(after_table_loads("ld.global.u8 %r1, count[1];"), Error);
}

}  // namespace
}  // namespace autordc::test
