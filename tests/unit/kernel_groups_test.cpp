#include "autordc/plan/inlined_size.hpp"
#include "cut_link.hpp"
#include "helpers.hpp"

namespace autordc::test {
namespace {

// Such as "a b | c>": a group that calls out has ">", one that is too large for LTO "!", and for more than that "!!".
std::string groups_of(std::vector<DeviceSymbol> symbols, const std::vector<SourceFile>& others = {}) {
  std::vector files{file(std::move(symbols), {.build = plan::Build::Relocatable})};
  append(files, others);
  const CutLink cut(files);

  Strings texts;
  for (const plan::KernelGroup& group : cut.piece_of(0).groups) {
    texts.push_back(fmt::format("{}{}{}{}", join(group.symbols, " "), group.calls_out ? ">" : "",
                                group.is_too_large ? "!" : "", group.is_too_large_for_whole_program ? "!" : ""));
  }
  return join(texts, " | ");
}

DeviceSymbol static_variable(const std::string& name) { return {name, SymbolKind::Variable, Linkage::Weak}; }

DeviceSymbol with_pointers(DeviceSymbol symbol) {
  symbol.touches_pointers = true;
  return symbol;
}

// f0 calls f1 twice, and so on, down to one of 1 KiB.
SourceFile doubling(uint32_t levels) {
  std::vector<DeviceSymbol> functions;
  for (uint32_t level = 0; level < levels; ++level) {
    functions.push_back(function(fmt::format("f{}", level), {level + 1}));
    functions.back().repeated_calls = {level + 1};
  }
  functions.push_back(function("leaf"));
  functions.back().bytes = 1024;
  return file(functions);
}

TEST_CASE("kernel groups: a function or a variable that host code can name ties no kernels") {
  CHECK(groups_of({kernel("a", {2, 3}), kernel("b", {2, 3}), function("f"), variable("total")}) == "a | b");
}

TEST_CASE("kernel groups: a static ties its users, also through two files' copies of its function") {
  CHECK(groups_of({kernel("a"), kernel("b", {3}), kernel("c", {3}), function("next", {4}), static_variable("id")}) ==
        "a | b c id");
  CHECK(groups_of({kernel("a", {2}), kernel("b", {3}), static_variable("id"), imported("f")},
                  {file({function("f", {1}), static_variable("id")})}) == "a b id");
}

TEST_CASE("kernel groups: all that use pointers are the first group") {
  CHECK(groups_of({kernel("a"), with_pointers(kernel("b")), kernel("c", {3}), with_pointers(function("f"))}) ==
        "b c | a");
}

TEST_CASE("kernel groups: a table's readers go with its functions, also past the size limit") {
  DeviceSymbol table = with_pointers(variable("table"));
  table.uses = {3};
  const std::vector symbols{kernel("a"), kernel("b", {2}), table, imported("f0")};
  CHECK(groups_of(symbols, {doubling(1)}) == "b table | a");
  CHECK(groups_of(symbols, {doubling(12)}) == "b table! | a");
}

TEST_CASE("kernel groups: only the kernel that calls someone else's code calls out") {
  const SourceFile vendor = file({function("send")}, {.build = plan::Build::ByHand});
  CHECK(groups_of({kernel("a"), kernel("b", {2}), function("f", {3}), imported("send")}, {vendor}) == "a | b>");
}

TEST_CASE("inlined size: each call counts, and only the kernels past the limit lose their LTO") {
  const std::vector symbols{kernel("a"), kernel("b", {2}), imported("f0")};
  CHECK(groups_of(symbols, {doubling(10)}) == "a | b");
  CHECK(groups_of(symbols, {doubling(12)}) == "a | b!");
  CHECK(groups_of(symbols, {doubling(200)}) == "a | b!");

  SourceFile never_inlined = doubling(12);
  for (DeviceSymbol& symbol : never_inlined.code.symbols) symbol.is_never_inlined = true;
  CHECK(groups_of(symbols, {never_inlined}) == "a | b");

  SourceFile large = file({function("f0")});
  large.code.symbols[0].bytes = plan::kMostKernelBytes + 1;
  CHECK(groups_of(symbols, {large}) == "a | b!!");
}

TEST_CASE("inlined size: a piece's kernels share one limit, to which their own code does not count") {
  std::vector symbols{imported("f0"), kernel("own")};
  symbols[1].bytes = plan::kMostLtoBytes * 2;
  for (const char* name : {"a", "b", "c", "d", "e", "f", "g", "h"}) symbols.push_back(kernel(name, {0}));
  CHECK(groups_of(symbols, {doubling(10)}) == "own | a | b | c | d | e | f | g | h!");
}

TEST_CASE("inlined size: an open run counts the functions that the piece does not need") {
  SourceFile library = doubling(12);
  library.code.symbols.push_back(function("light"));
  const SourceFile user =
      file({kernel("a", {1, 2}), imported("light"), imported("other")}, {.build = plan::Build::Relocatable});
  const std::vector files{user, library, file({function("other")})};

  const auto has_other_rules = [](plan::Units& code) { code[2].options.floating_point = {"-ftz=1"}; };
  CHECK(!CutLink(files).piece_of(0).groups.at(0).is_too_large);
  CHECK(CutLink(files, has_other_rules).piece_of(0).groups.at(0).is_too_large);
}

}  // namespace
}  // namespace autordc::test
