#include "autordc/link/tuning/file.hpp"

#include "helpers.hpp"

namespace autordc::test {
namespace {

using tuning::Entry;

TEST_CASE("tuning file: it reads the same however an editor has saved it") {
  const std::vector<Entry> wanted{{"app", "sm_90a", "my dir/a.cu", "k<&operator|>",
                                   tuning::Method{{.is_relocatable = true, .has_direct_calls = false}, 64}, 3}};
  CHECK(tuning::parse(
            "# note\n[app]\nsm_90a | my dir/a.cu | k<&operator|> | LTO, relocatable, no direct calls, 64 registers\n",
            "f") == wanted);
  CHECK(tuning::parse("\xEF\xBB\xBF\r\n [ app ]\r\n\tsm_90a|my dir/a.cu|k<&operator|>|LTO ,relocatable,64 registers,no "
                      "direct calls",
                      "f") == wanted);
  CHECK(names_file(wanted[0], "/src/my dir/a.cu"));
  CHECK_FALSE(names_file(wanted[0], "/src/dummy dir/a.cu"));
}

TEST_CASE("tuning file: a damaged line is named") {
  const std::map<std::string, std::string> causes{
      {"<<<<<<< HEAD", "TARGET | FILE"},
      {"90 | a.cu | j | LTO, relocatable", "'90' is no target"},
      {"sm_90 | | j | LTO, relocatable", "no file"},
      {"sm_90 | a.cu | j | fast", "'fast' must be 'default', or"},
      {"sm_90 | a.cu | j | LTO", "', whole-program'"},
      {"sm_90 | a.cu | j | LTO, relocatable, 64 regs", "not '64 regs'"},
      {"sm_90 | a.cu | j | LTO, relocatable, 256 registers", "from 24 to 255"},
      {"sm_90 | a.cu | j | LTO, relocatable, 64 registers, 32 registers", "two caps"},
      {"sm_90 | a.cu | k | no LTO, relocatable", "line 1 is for the same kernel"}};
  for (const auto& [line, cause] : causes) {
    const std::string text = "sm_90 | a.cu | k | LTO, whole-program\n" + line;
    CHECK_THROWS_WITH(tuning::parse(text, "f"), doctest::Contains("f:2: "));
    CHECK_THROWS_WITH(tuning::parse(text, "f"), doctest::Contains(cause.c_str()));
  }
}

TEST_CASE("tuning file: an edit keeps all other lines, and what it adds reads back") {
  const std::vector<Entry> added{{"app", "sm_90", "a.cu", "k", tuning::Method{{.has_plain_ir = true}}, 3},
                                 {"lib.so", "compute_75", "b.cu", "j", std::nullopt, 7}};
  const std::string text = tuning::edited("# mine\n[app]\nsm_90 | a.cu | k | LTO, relocatable\n# end", {3}, added);
  CHECK(text.starts_with("# mine\n[app]\nsm_90 | a.cu | k | LTO of plain IR, whole-program\n# end\n"));
  CHECK(tuning::parse(text, "f") == added);
}

}  // namespace
}  // namespace autordc::test
