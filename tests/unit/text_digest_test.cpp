#include "autordc/toolkit/text_digest.hpp"

#include <doctest/doctest.h>

namespace autordc {
namespace {

bool is_same_code(std::string_view one, std::string_view other, Lines lines = Lines::Ignored) {
  return digest_of_code(one, lines) == digest_of_code(other, lines);
}

TEST_CASE("text digest: what a comment leaves behind counts only with the lines") {
  const std::string plain = "# 1 \"a.cu\"\nint f(int x) {\nreturn g(x,1);\n}\n";
  const std::string commented = "# 1 \"a.cu\"\n\n  int f( int x) {\n# 14 \"a.cu\"\nreturn g(x, 1 );\n}\n";
  CHECK(is_same_code(plain, commented));
  CHECK(!is_same_code(plain, commented, Lines::Kept));
}

TEST_CASE("text digest: spaces count between tokens that could join, and in literals") {
  CHECK(!is_same_code("a + +b;\n", "a ++b;\n"));
  CHECK(!is_same_code("unsigned x;\n", "unsignedx;\n"));
  CHECK(!is_same_code("s = \"( a\";\n", "s = \"(a\";\n"));
  CHECK(!is_same_code("c = '( ';\n", "c = '(';\n"));
  CHECK(!is_same_code("#define f (x)\n", "#define f(x)\n"));
}

TEST_CASE("text digest: every character of a raw string counts") {
  for (const char* inside : {"\n", " ", "# 3 \"a.cu\"\n", "#if 0\nhidden\n#endif\n"}) {
    CHECK(!is_same_code("s = u8R\"x(\n)\"\nend)x\";\n", fmt::format("s = u8R\"x(\n)\"\n{}end)x\";\n", inside)));
  }
  CHECK(!is_same_code("s = R\"(\n#if 0\na\n#endif\n)\";\n", "s = R\"(\n#if 0\nb\n#endif\n)\";\n"));
  CHECK(is_same_code("f(\"ERROR\",g(1));\nx;\n", "f(\"ERROR\",g(1));\n\nx;\n"));
}

TEST_CASE("text digest: a line's file counts, and whether that is a system header") {
  CHECK(!is_same_code("# 1 \"a.h\"\nx;\n", "# 1 \"b.h\"\nx;\n"));
  CHECK(!is_same_code("# 1 \"a.h\"\nx;\n", "# 1 \"a.h\" 3\nx;\n"));
}

TEST_CASE("text digest: device code is left out, but not its length where lines are kept") {
  const auto with_body = [](std::string_view body) {
    return fmt::format("void k();\n#if 0\n{}\n#endif\nint x;\n", body);
  };
  CHECK(is_same_code(with_body("a"), with_body("b\n#if 0\nc\n#endif\nd")));
  CHECK(is_same_code(with_body("a"), with_body("b"), Lines::Kept));
  CHECK(!is_same_code(with_body("a"), with_body("a\nb"), Lines::Kept));
  CHECK(!is_same_code(with_body("a\n#else\nb"), with_body("a\n#else\nc")));
}

TEST_CASE("text digest: an assert makes only its own line count") {
  const std::string check = "fail(__builtin_LINE (), __extension__ __PRETTY_FUNCTION__);\n";
  CHECK(!may_ask_for_lines(check, false));
  CHECK(is_same_code(check + "x;\n", check + "\nx;\n"));
  CHECK(!is_same_code("x;\n" + check, "x;\n\n" + check));
  CHECK(!is_same_code("# 3\n" + check, "# 4\n" + check));
}

TEST_CASE("text digest: source_location makes all lines count only if other files can reach it") {
  const std::string header =
      "# 1 \"/usr/include/c++/13/source_location\" 3\n"
      "source_location current(int line = __builtin_LINE());\n# 2 \"a.cu\"\n";
  CHECK(!may_ask_for_lines(header + "int x;\n", false));
  CHECK(may_ask_for_lines(header + "auto x = std::source_location::current();\n", false));
  CHECK(may_ask_for_lines(header + "cuda::__throw_cuda_error(status);\n", false));
  CHECK(!is_same_code("# 1 \"/a/include/cccl/b\"\nx;\n", "# 1 \"/a/include/cccl/b\"\n\nx;\n"));
}

TEST_CASE("text digest: only clang names a lambda by its line") {
  CHECK(may_ask_for_lines("int n = __builtin_LINE();", false));
  CHECK(may_ask_for_lines("f(__PRETTY_FUNCTION__);", true));
  CHECK(!may_ask_for_lines("f(__PRETTY_FUNCTION__);", false));
}

}  // namespace
}  // namespace autordc
