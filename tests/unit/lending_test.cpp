// The section in which a shared library lends, and the version script that exports its stamps.
#include "autordc/record/lending.hpp"

#include "autordc/binary/elf.hpp"
#include "autordc/link/libraries/exported.hpp"
#include "helpers.hpp"

namespace autordc::test {
namespace {

std::string lending_section() {
  const std::string library = read_file(fixture("lending-v1/libfixture.so"));
  return std::string(elf::File(library).contents(kLendingSection));
}

Strings lent_lines(const Lending& lending) {
  Strings lines;
  for (const LentSymbol& lent : lending.symbols) {
    const std::string& name = lending.files.at(lent.file).record.twin->summary.symbols.at(lent.symbol).name;
    lines.push_back(fmt::format("{}{}{}{}", name, lent.is_exported ? ", exported" : "",
                                lent.is_managed ? ", managed" : "", lent.prototype ? ", " + *lent.prototype : ""));
  }
  sort_unique(lines);
  return lines;
}

TEST_CASE("lending: the library of format 1 always decodes to these fields") {
  const std::string section = lending_section();
  const Lending lending = decode_lending(section);
  REQUIRE(lending.files.size() == 1);
  const LentFile& file = lending.files[0];
  CHECK(file.library == "libfixture.so");
  CHECK(file.numbers_functions);
  CHECK(file.record.source == "fixture.cu");
  CHECK(!file.record.twin->checked_fatbin().empty());
  REQUIRE(file.record.summary.symbols.size() == 1);
  CHECK(file.record.summary.symbols[0].copy_use == CopyUse::Sets);

  CHECK(lent_lines(lending) == Strings{"_Z4gainIfE, exported", "_Z4nextv, exported",
                                       "_ZNK5Shape4areaEv, exported, (32)(64)", "_ZTV5Shape, exported",
                                       "_ZZ4nextvE5count", "first, exported, managed"});
  REQUIRE(lending.pointers.size() == 1);
  CHECK(lending.pointers[0].facts.made_classes == Strings{"5Shape"});
  CHECK(lent_lines(decode_lending(encode_lending(lending))) == lent_lines(lending));
}

TEST_CASE("lending: nothing that a library names can be run, or reach generated code") {
  const std::string section = lending_section();
  const auto check_refused = [&section](const std::function<void(Lending&)>& forge) {
    Lending lending = decode_lending(section);
    forge(lending);
    CHECK_THROWS_AS(decode_lending(encode_lending(lending)), FormatError);
  };

  check_refused([](Lending& lending) { lending.files[0].record.recipe.emplace(); });
  check_refused([](Lending& lending) { lending.files[0].record.full_twin.emplace(); });
  check_refused([](Lending& lending) { lending.files[0].record.twin.reset(); });
  check_refused([](Lending& lending) { lending.files[0].record.twin->summary.symbols[0].name = "a\"b"; });
  check_refused([](Lending& lending) { lending.files[0].changed_names = {{"a", "b; c"}}; });
  check_refused([](Lending& lending) { lending.symbols[0].stamp += "; int main"; });
  check_refused([](Lending& lending) { lending.symbols[0].stamp = "system"; });
  check_refused([](Lending& lending) { lending.symbols[0].file = 1; });
  check_refused([](Lending& lending) { lending.symbols[0].symbol = 1000; });
}

TEST_CASE("lending: the stamps go among the globals of a version script's first version") {
  const Strings stamps{"a", "b"};
  CHECK(with_exports("{ global: f; local: *; };", stamps) == "{ global: a; b;  f; local: *; };");
  CHECK(with_exports("{ local: *; };", stamps) == "{ global: a; b; local: *; };");
  CHECK(with_exports("V1 { globals; };", stamps) == "V1 {  a; b; globals; };");
  CHECK(with_exports("# {\n/* { */ V {global :f;};", stamps) == "# {\n/* { */ V {global : a; b; f;};");
  CHECK(with_exports("/* never closed {", stamps) == "/* never closed {");
}

}  // namespace
}  // namespace autordc::test
