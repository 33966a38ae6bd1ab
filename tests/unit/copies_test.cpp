// When the copies of one name become one thing.
#include <doctest/doctest.h>

#include "cut_link.hpp"

namespace autordc::test {
namespace {

SourceFile with_copy(CopyUse use, Facts facts = {}, Linkage linkage = Linkage::Weak, uint64_t bytes = 4) {
  DeviceSymbol copy = variable("gain", linkage);
  copy.copy_use = use;
  copy.is_from_header = true;
  copy.bytes = bytes;
  DeviceSymbol user = kernel("k", {1});
  user.linkage = Linkage::Private;
  return file({user, copy}, facts);
}

constexpr Facts kImporter{.build = plan::Build::Relocatable};

TEST_CASE("copies: those of plain files are one only on evidence") {
  CHECK(Scenario{with_copy(CopyUse::Sets), with_copy(CopyUse::Reads), with_copy(CopyUse::None)}.modes() == "PPW");
  CHECK(Scenario{with_copy(CopyUse::StandsAlone), with_copy(CopyUse::Reads)}.modes() == "PP");
  CHECK(
      Scenario{with_copy(CopyUse::StandsAlone), with_copy(CopyUse::StandsAlone), with_copy(CopyUse::Sets)}.islands() ==
      "0+1+2");
  for (const CopyUse use : {CopyUse::StandsAlone, CopyUse::Reads, CopyUse::Sets})
    CHECK(Scenario{with_copy(use), with_copy(use)}.modes() == "WW");
}

TEST_CASE("copies: none stands alone beside a file that needs rdc, and what nothing changes still joins nothing") {
  for (const Facts facts : {kImporter, Facts{.has_rdc_meaning = true}}) {
    CHECK(Scenario{with_copy(CopyUse::StandsAlone), with_copy(CopyUse::StandsAlone, facts)}.islands() == "0+1");
    CHECK(Scenario{with_copy(CopyUse::Reads), with_copy(CopyUse::Reads, facts)}.modes()[0] == 'W');
  }
}

TEST_CASE("copies: a lent function's counts, though its own file's kernels have none") {
  SourceFile lender = with_copy(CopyUse::StandsAlone);
  lender.code.symbols[0] = function("f", {1});
  CHECK(Scenario{importer("k", "f"), lender, with_copy(CopyUse::StandsAlone)}.islands() == "0+1+2");
}

TEST_CASE("copies: a header's variable that each file sets for itself stays apart, whoever builds the files") {
  const SourceFile alone = with_copy(CopyUse::StandsAlone, kImporter, Linkage::Strong);
  CHECK(Scenario{alone, alone}.islands() == "0 1");

  const CutLink one({alone, with_copy(CopyUse::Reads, {}, Linkage::Strong)});
  CHECK(one.pieces() == "0 1");
  CHECK(one.link.plan.islands[0].duplicates.empty());
  CHECK(one.symbols_of(0) == "gain:own");
  CHECK(one.symbols_of(1) == "gain:extern");
}

TEST_CASE("copies: two sizes are refused only where the copies are one") {
  CHECK(CutLink({with_copy(CopyUse::StandsAlone), with_copy(CopyUse::StandsAlone, {}, Linkage::Weak, 8)})
            .modules.empty());
  const CutLink cut({with_copy(CopyUse::Sets), with_copy(CopyUse::Reads, {}, Linkage::Weak, 8)});
  CHECK(cut.modules.at(0).conflict.value().kind == plan::Conflict::Kind::TwoSizes);
}

TEST_CASE("copies: evidence is not dropped for want of a twin") {
  SourceFile shipped = with_copy(CopyUse::Reads);
  shipped.can_have_twin = false;
  CHECK(Scenario{with_copy(CopyUse::Sets), shipped}.plan.obstacles.size() == 1);
}

TEST_CASE("copies: a lender's variable follows the kernel only to a stand-in of its own size") {
  const auto header_variable = [](uint64_t bytes, HostUse host_use) {
    DeviceSymbol symbol =
        with_copy(host_use == HostUse::None ? CopyUse::Reads : CopyUse::StandsAlone, {}, Linkage::Strong, bytes)
            .code.symbols[1];
    symbol.is_blank = true;
    symbol.device_use = DeviceUse::Loads;
    symbol.host_use = host_use;
    return symbol;
  };
  const auto lender = [&](const std::string& name, uint64_t bytes) {
    SourceFile made = file({function(name, {1}), header_variable(bytes, HostUse::None)});
    made.code.symbols[1].copy_use = CopyUse::None;
    return made;
  };
  const SourceFile borrower =
      file({kernel("k", {1, 2}), imported("f"), imported("g"), header_variable(4, HostUse::Some)}, kImporter);
  CHECK(Scenario{borrower, lender("f", 4), lender("g", 4)}.modes() == "RLL");
  CHECK(Scenario{borrower, lender("f", 4), lender("g", 8)}.modes() == "RLP");
  CHECK(Scenario{borrower, lender("f", 8), lender("g", 4)}.modes() == "RPL");
}

TEST_CASE("copies: a weak default that its file uses conflicts with an override, and an unused one gives way") {
  const auto with_default = [](WeakDefault use) {
    SourceFile library = file({function("f"), function("g")});
    library.code.symbols[0].weak_default = use;
    return library;
  };
  const SourceFile stronger = file({function("f")});
  CHECK(Scenario{with_default(WeakDefault::UsedByKernels), stronger}.plan.conflicts.size() == 1);
  CHECK(Scenario{with_default(WeakDefault::UsedByFunctions), stronger}.plan.conflicts.empty());
  CHECK(Scenario{with_default(WeakDefault::UsedByFunctions), stronger, importer("k", "g")}.plan.conflicts.size() == 1);
  CHECK(Scenario{with_default(WeakDefault::Unused), stronger, importer("k", "f")}.modes() == "WLR");
}

}  // namespace
}  // namespace autordc::test
