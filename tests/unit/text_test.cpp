#include "autordc/binary/symbol_names.hpp"
#include "autordc/support/hash.hpp"
#include "helpers.hpp"

namespace autordc::test {
namespace {

TEST_CASE("text: splitting, joining and replacing") {
  CHECK(split(":a::b c:", ':') == Strings{"a", "b c"});
  CHECK(join({"", "a", ""}, ",") == ",a,");
  CHECK(replace_all("aXaa", "a", "aa") == "aaXaaaa");
  CHECK(replace_all("text", "", "x") == "text");
  CHECK(trim(" \t a b\r\n") == "a b");
  CHECK(fmt::format("n={}{}", 42U, std::string_view("!")) == "n=42!");
}

TEST_CASE("text: words and numbers") {
  CHECK(count_word("x xx _x x1 (x)+x", "x") == 3);
  CHECK(leading_number("90a") == 90);
  CHECK(leading_number("-1") == 0);
  CHECK(leading_number(std::string(30, '9')) == 0);
  CHECK(is_plain("a_1$", "$"));
  CHECK(!is_plain("é"));
  CHECK(!is_plain({"a\0", 2}, "$"));
}

TEST_CASE("text: only mangled names are demangled") {
  CHECK(demangle("_Z10add_offsetf") == "add_offset(float)");
  CHECK(demangle("f") == "f");
  CHECK(demangle("_Z99cut") == "_Z99cut");
}

TEST_CASE("text: the shell gives quoted words back") {
  CHECK(shell(shell_line({"printf", "[%s]", "", "a b", "it's", "$HOME `x` \\", "*"})) ==
        "[][a b][it's][$HOME `x` \\][*]");
}

TEST_CASE("hash: parts keep their bounds") {
  CHECK(digest_of("ab", "c") == digest_of("ab", "c"));
  CHECK(digest_of("ab", "c") != digest_of("a", "bc"));
  CHECK(digest_of(Strings{"a"}, Strings{}) != digest_of(Strings{}, Strings{"a"}));
  CHECK(digest_of("").size() == kDigestLength);
}

}  // namespace
}  // namespace autordc::test
