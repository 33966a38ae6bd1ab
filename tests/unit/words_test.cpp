#include "autordc/options/words.hpp"

#include "helpers.hpp"

namespace autordc::test {
namespace {

TEST_CASE("words: nvcc's options files know only double quotes, and keep each word's spelling") {
  Strings texts;
  Strings spellings;
  for (const Word& word : split_nvcc_options_file("-c\r\n-I\"a b\"\t'c d' e\\ f \"open")) {
    texts.push_back(word.text);
    spellings.push_back(word.spelling);
  }
  CHECK(texts == Strings{"-c", "-Ia b", "'c", "d'", "e f", "open"});
  CHECK(spellings == Strings{"-c", "-I\"a b\"", "'c", "d'", "e\\ f", "\"open"});
}

TEST_CASE("words: response files") {
  CHECK(split_response_file("a 'b \"c'\r\n\"d 'e\" f\\ g ''") == Strings{"a", "b \"c", "d 'e", "f g", ""});
  const Strings awkward{"", "a b", "'", "\"", "\\", "line\nend", "$x", "é"};
  CHECK(split_response_file(response_file(awkward)) == awkward);
}

TEST_CASE("words: shell commands are split as sh does, with nothing expanded") {
  CHECK(split_shell_command(R"("$X/cicc" 'a\b' "c\d\"\$" e\ f)") == Strings{"$X/cicc", "a\\b", "c\\d\"$", "e f"});
}

TEST_CASE("words: options files are refused past 64 MiB in all") {
  const InScratch scratch;
  write_file("large", "");
  fs::resize_file("large", kMostOptionsFileBytes);
  write_file("small", "x");
  OptionsFileReader reader;
  CHECK(reader.read("small", 0) == "x");
  CHECK_REFUSED(reader.read("large", 0), "limit of 64 MiB, at large");
}

}  // namespace
}  // namespace autordc::test
