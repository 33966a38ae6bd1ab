// The objects of each format version must always decode to these fields.
#include "autordc/binary/archive.hpp"
#include "autordc/binary/bytes.hpp"
#include "autordc/binary/elf.hpp"
#include "autordc/binary/fatbin.hpp"
#include "autordc/record/record.hpp"
#include "autordc/support/hash.hpp"
#include "autordc/twin/replay.hpp"
#include "helpers.hpp"

namespace autordc::test {
namespace {

std::string fixture_file(uint32_t version, std::string_view name) {
  return read_file(fixture(fmt::format("record-v{}/{}", version, name)));
}

// Checks what the three have in common.
Record fixture_record(uint32_t version, std::string_view object) {
  const std::string_view section = elf::File(object).contents(kRecordSection);
  CHECK(section.starts_with(fmt::format("AUTORDC{}{}", '\0', bytes_of(version))));
  const std::vector<Record> records = decode_records(section);
  REQUIRE(records.size() == 1);
  const Record& record = records[0];
  CHECK(record.toolkit_version == trim(fixture_file(version, "toolkit-version.txt")));
  CHECK(record.targets == std::vector<Target>{Target::ptx({"90"}), Target::machine_code({"90"})});
  CHECK(record.whole_program_error.empty());
  CHECK(!record.has_rdc_meaning);
  CHECK(!record.calls_runtime_stubs);
  CHECK(!record.uses_openmp);
  CHECK(record.options.allows_lto());
  CHECK(contains(record.summary.id, replace_all(record.source, ".", "_")));
  CHECK(record.summary.pointers.empty());
  CHECK(record.summary.pointers.knows_classes);
  return record;
}

Strings symbol_lines(const Summary& summary) {
  const Strings kinds{"function", "kernel", "variable", "literal"};
  const Strings linkages{"private", "weak", "strong", "imported"};
  Strings lines;
  for (const DeviceSymbol& symbol : summary.symbols) {
    lines.push_back(fmt::format("{}: {} {}{}{}{}{}", symbol.name, linkages[static_cast<size_t>(symbol.linkage)],
                                kinds[static_cast<size_t>(symbol.kind)], symbol.registered ? ", registered" : "",
                                symbol.touches_pointers ? ", pointers" : "",
                                symbol.in_constant_bank ? ", constant" : "", symbol.bytes > 0 ? ", sized" : ""));
    for (const uint32_t use : symbol.uses) lines.back() += ", uses " + summary.symbols[use].name;
  }
  sort_unique(lines);
  return lines;
}

using Version1 = std::integral_constant<uint32_t, 1>;
using Version2 = std::integral_constant<uint32_t, 2>;
using Version3 = std::integral_constant<uint32_t, 3>;

TEST_CASE_TEMPLATE("record fixtures: an importer", Version, Version1, Version2, Version3) {
  constexpr uint32_t kVersion = Version::value;
  const Record record = fixture_record(kVersion, fixture_file(kVersion, "importer.o"));
  CHECK(record.source == "importer.cu");
  CHECK(record.relocatable);
  CHECK(record.options.floating_point.empty());
  CHECK(record.options.ptxas.empty());
  CHECK(symbol_lines(record.summary) ==
        Strings{"_Z10add_offsetf: imported function",
                "_Z11call_kernelPf: strong kernel, registered, sized, uses _Z10add_offsetf"});
  CHECK(!record.recipe);
  CHECK(!record.twin);
}

TEST_CASE("record fixtures: only an importer of format 1 has the rdc macro") {
  CHECK(!fixture_record(1, fixture_file(1, "importer.o")).hides_rdc_macro);
  const std::string object = fixture_file(2, "rdc_macro.o");
  const Record record = fixture_record(2, object);
  CHECK(record.hides_rdc_macro);
  CHECK(record.may_need_rdc_macro);
  CHECK(record.options.has_draft_ptx);
  CHECK(record.host_symbols_digest == digest_host_symbols(object));
}

TEST_CASE_TEMPLATE("record fixtures: a portable provider in an archive", Version, Version1, Version2, Version3) {
  constexpr uint32_t kVersion = Version::value;
  const std::string archive = fixture_file(kVersion, "libportable.a");
  const Record record = fixture_record(kVersion, ar::read(archive).members.at(0).bytes);
  CHECK(record.source == "portable.cu");
  CHECK(!record.relocatable);
  CHECK(symbol_lines(record.summary) ==
        Strings{"_Z10add_offsetf: strong function", kVersion < 3 ? "offset: strong variable, registered"
                                                                 : "offset: strong variable, registered, constant"});
  CHECK(!record.recipe);
  REQUIRE(record.twin);
  CHECK(contains(record.twin->summary.id, "portable_cu"));
  CHECK(symbol_lines(record.twin->summary) == Strings{"_Z10add_offsetf: strong function, sized, uses offset",
                                                      "offset: strong variable, registered, constant, sized"});
  std::vector<fatbin::Kind> kinds;
  for (const fatbin::Image& image : fatbin::images(record.twin->checked_fatbin())) kinds.push_back(image.kind);
  sort_unique(kinds);
  CHECK(kinds == std::vector{fatbin::Kind::Ptx, fatbin::Kind::LtoIr});
}

TEST_CASE_TEMPLATE("record fixtures: a provider with a recipe", Version, Version1, Version2, Version3) {
  constexpr uint32_t kVersion = Version::value;
  const Record record = fixture_record(kVersion, fixture_file(kVersion, "recipe.o"));
  CHECK(record.source == "recipe.cu");
  CHECK(!record.relocatable);
  CHECK(record.options.floating_point == Strings{"-fma=0"});
  CHECK(record.options.ptxas == Strings{"--fmad", "false", "-maxrregcount=64"});
  CHECK(has(symbol_lines(record.summary), "_Z10add_offsetf: strong function"));
  CHECK(!record.twin);
  REQUIRE(record.recipe);
  const Recipe& recipe = *record.recipe;
  CHECK(recipe.folder == "/tmp/autordc-fixture");
  CHECK(recipe.output == "recipe.o");
  CHECK(recipe.host_compiler == "gcc");
  CHECK(has(recipe.preprocessor_options, "-DOFFSET=42"));
  CHECK(recipe.nvcc_options == Strings{"--std=c++17", "--fmad=false"});
  CHECK(recipe.environment == (kVersion < 3 ? Strings{"CPATH=include"} : Strings{}));
  CHECK(recipe.code_digest.size() == kDigestLength);
  CHECK(recipe.exact_digest.size() == kDigestLength);
  CHECK(is_safe(recipe, record.source));
}

TEST_CASE("record fixtures: format 3 tells what a file does with its copies, and the types of its pointers") {
  const std::string object = fixture_file(3, "copies.o");
  const Summary summary = decode_records(elf::File(object).contents(kRecordSection)).at(0).summary;
  const auto symbol = [&summary](std::string_view name) {
    const auto found = std::ranges::find(summary.symbols, name, &DeviceSymbol::name);
    REQUIRE(found != summary.symbols.end());
    return *found;
  };
  CHECK(symbol("_Z4gainIfE").copy_use == CopyUse::Reads);
  CHECK(symbol("_ZZ4tickvE5count").copy_use == CopyUse::StandsAlone);
  CHECK(symbol("_Z5twicef").copy_use == CopyUse::Sets);
  CHECK(symbol("_Z6sourcef").weak_default == WeakDefault::UsedByKernels);

  CHECK(summary.pointers.knows_types);
  CHECK(summary.pointers.open_prototypes == Strings{"(32)(32)"});
  CHECK(summary.pointers.pointer_types == Strings{"float(float)"});
  CHECK(summary.pointers.targets == std::vector<PointerTarget>{{"(32)(32)", "float(float)", true}});
}

}  // namespace
}  // namespace autordc::test
