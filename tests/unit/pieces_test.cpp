#include "autordc/plan/ptxas_options.hpp"
#include "cut_link.hpp"
#include "helpers.hpp"

namespace autordc::test {
namespace {

using Code = plan::Units;
using Why = plan::NoLto::Reason;

constexpr Facts kRelocatable{.build = plan::Build::Relocatable};

DeviceSymbol local_static(const std::string& name) { return {name, SymbolKind::Variable, Linkage::Private}; }

DeviceSymbol using_pointers(DeviceSymbol symbol) {
  symbol.touches_pointers = true;
  return symbol;
}

// Its kernel calls f, and uses the variable total.
SourceFile counting(const std::string& name) {
  return file({kernel(name, {1, 2}), imported("f"), variable("total", Linkage::Imported)}, kRelocatable);
}

TEST_CASE("pieces: files that share only functions get a module each") {
  const CutLink cut(
      {importer("a", "f"), importer("b", "f"), file({function("f", {1}), imported("g")}), file({function("g")})});
  CHECK(cut.pieces() == "0<2<3 | 1<2<3");
  CHECK(cut.piece_of(0).contents.is_alone);
  CHECK(cut.piece_of(0).code_bytes == 3);
}

TEST_CASE("pieces: a variable has one owner in one module, which is the only piece if no other has kernels") {
  const SourceFile lender = file({function("f")});
  const SourceFile state = file({variable("total")});
  const CutLink cut({counting("a"), counting("b"), lender, state});
  CHECK(cut.pieces() == "0<2 1<2 3");
  CHECK(cut.symbols_of(0) == "total:extern");
  CHECK(cut.symbols_of(3) == "total:own");
  CHECK(CutLink({counting("a"), lender, state}).pieces() == "0+2<1");
}

TEST_CASE("pieces: a static in a lent function is shared only if two pieces reach it") {
  const SourceFile lender = file({function("f", {2}), function("g"), local_static("count")});
  const CutLink both({importer("a", "f"), importer("b", "f"), lender});
  CHECK(both.pieces() == "0<2 1<2 2");
  CHECK(both.symbols_of(0) == "count:weak");
  CHECK(both.symbols_of(1) == "count:weak");

  const CutLink one({importer("a", "f"), importer("b", "g"), lender});
  CHECK(one.pieces() == "0+2 | 1<2");
  CHECK(one.symbols_of(0).empty());
}

TEST_CASE(
    "pieces: a kernel template and a lender's constants exist once in a module, where the owner has every target") {
  DeviceSymbol instance = kernel("instance");
  instance.linkage = Linkage::Weak;
  const SourceFile user = file({instance, kernel("k", {2}), imported("f")}, kRelocatable);
  SourceFile other = user;
  other.code.symbols[1].name = "other";
  const SourceFile lender = file({function("f", {1}),
                                  {.name = "table",
                                   .kind = SymbolKind::Literal,
                                   .registered = true,
                                   .in_constant_bank = true,
                                   .is_named_constant = true}});

  const CutLink cut({user, other, lender});
  CHECK(cut.pieces() == "0<2 1<2");
  CHECK(cut.symbols_of(0) == "table:weak");
  CHECK(cut.symbols_of(1) == "instance:extern table:extern");
  const auto add_target = [](Code& code) { code[1].targets.push_back(Target::machine_code({"100"})); };
  CHECK(CutLink({user, other, lender}, add_target).symbols_of(0) == "instance:extern table:extern");
  const auto change_target = [](Code& code) { code[1].targets = {Target::machine_code({"100"})}; };
  const CutLink apart({user, other, lender}, change_target);
  CHECK(apart.symbols_of(1) == "table:weak");
  CHECK(apart.modules.at(0).renamed.size() == 1);
}

TEST_CASE("pieces: all that use pointers are one piece, unless their kernels need different ptxas options") {
  const auto caller = [](const std::string& name) {
    return file({using_pointers(kernel(name, {1})), imported("f")}, kRelocatable);
  };
  const std::vector files{caller("a"), caller("b"), importer("c", "f"), file({function("f")})};
  const CutLink cut(files);
  CHECK(cut.pieces() == "0+1<3 | 2<3");
  CHECK(cut.piece_of(0).contents.has_all_targets);

  const CutLink capped(files, [](Code& code) { code[1].options.ptxas = {"-maxrregcount=32"}; });
  CHECK(capped.pieces() == "(3s) 0s 1s | 2<3");
  CHECK(capped.piece_of(0).no_lto.reason == Why::PtxasOptions);
}

TEST_CASE("pieces: a file without LTO costs only its own piece") {
  const std::vector files{counting("a"), counting("b"), file({function("f")}), file({variable("total")})};
  const CutLink debug(files, [](Code& code) { code[1].options.lto_obstacle = LtoObstacle::DeviceDebug; });
  CHECK(debug.pieces() == "(2s) 0<2 1g 3");
  CHECK(!debug.piece_of(0).groups.at(0).calls_out);

  const CutLink debug_lender(files, [](Code& code) { code[2].options.lto_obstacle = LtoObstacle::DeviceDebug; });
  CHECK(debug_lender.pieces() == "(2g) 0 1 3");
  CHECK(debug_lender.piece_of(0).groups.at(0).calls_out);
}

TEST_CASE("pieces: a lender with other floating-point rules stays out of the LTO") {
  const CutLink cut({importer("a", "f"), file({function("f")})},
                    [](Code& code) { code[0].options.floating_point = {"-ftz=1"}; });
  CHECK(cut.pieces() == "0<1");
  CHECK(cut.piece_of(0).without_lto == std::vector<size_t>{1});
}

TEST_CASE("pieces: a kernel gets no copy of a function that code it calls also calls") {
  const SourceFile user = file({kernel("k", {1, 2}), imported("theirs"), imported("f")}, kRelocatable);
  const SourceFile theirs = file({function("theirs", {1}), imported("f")}, {.build = plan::Build::ByHand});
  const CutLink cut({user, theirs, file({function("f")})});
  CHECK(cut.pieces() == "(2s) 0s 1g");
  CHECK(cut.piece_of(0).no_lto.reason == Why::CalledBack);
}

TEST_CASE("pieces: each file keeps its own variable of one name, unless some code reaches two") {
  const auto with_buffer = [](SourceFile source) {
    source.code.symbols[0].uses.push_back(static_cast<uint32_t>(source.code.symbols.size()));
    source.code.symbols.push_back(variable("buffer"));
    return source;
  };
  const CutLink cut({with_buffer(counting("a")), with_buffer(counting("b")), file({function("f"), variable("buffer")}),
                     file({variable("total")})});
  CHECK(cut.symbols_of(0) == "buffer:own total:extern");
  CHECK(cut.symbols_of(1) == "buffer$file1:own total:extern");
  CHECK(cut.modules.at(0).renamed.at(1).at("buffer") == "buffer$file1");
  CHECK(cut.piece_of(0).without_lto == std::vector<size_t>{2});

  CHECK(CutLink({with_buffer(importer("a", "f")), with_buffer(file({function("f")}))}).pieces() == "0g 1g");
}

TEST_CASE("pieces: which ptxas options of a lender its borrower must have") {
  const auto fits = [](const Strings& lender, const Strings& borrower, const Strings& floating_point = {}) {
    return may_be_assembled_with(plan::PtxasOptions({floating_point, lender}), plan::PtxasOptions({{}, borrower}));
  };
  CHECK(fits({"-v", "--generate-line-info", "-maxrregcount", "32", "-O3"}, {}));
  CHECK(fits({}, {"-dlcm=cg"}));
  CHECK(!fits({"-dlcm=cg"}, {}));
  CHECK(fits({"--fmad", "false"}, {}, {"-fma=0"}));
  CHECK(!fits({"--fmad", "false"}, {}));
  CHECK(!fits({}, {"--fmad=false"}));
  CHECK(plan::PtxasOptions({{}, {"--maxrregcount", "40"}}).register_cap == 40);
}

}  // namespace
}  // namespace autordc::test
