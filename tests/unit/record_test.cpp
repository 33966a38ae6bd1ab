#include "autordc/record/record.hpp"

#include "autordc/binary/elf.hpp"
#include "autordc/support/hash.hpp"
#include "helpers.hpp"

namespace autordc::test {
namespace {

constexpr std::string_view kFatbin{"\0bytes", 6};

Record sample_record() {
  Record record;
  record.source = "a b.cu";
  record.targets = {Target::machine_code({"90a"}), Target::ptx({"80"})};
  record.summary = {"_id", {{.name = "kernel", .uses = {1}}, {.name = "$str"}}, {}};
  record.twin = {record.summary, digest_of(kFatbin), Blob(std::string(kFatbin))};
  return record;
}

TEST_CASE("record: several in one section come back in order") {
  Record second = sample_record();
  second.source = "second.cu";
  second.twin.reset();
  const std::string section = encode_record(sample_record()) + encode_record(second);
  const std::vector<Record> records = decode_records(section);
  REQUIRE(records.size() == 2);
  CHECK(records[0].source == "a b.cu");
  CHECK(records[0].targets == sample_record().targets);
  CHECK(records[0].twin.value().checked_fatbin() == kFatbin);
  CHECK(records[1].source == "second.cu");
  CHECK(!records[1].twin);
  CHECK(decode_records("").empty());
}

TEST_CASE("record: no cut or changed byte gives another record") {
  const std::string bytes = encode_record(sample_record());
  for (size_t at = 0; at < bytes.size(); ++at) {
    CAPTURE(at);
    if (at > 0) CHECK_THROWS_AS(decode_records(bytes.substr(0, at)), FormatError);
    std::string changed = bytes;
    changed[at] ^= 1;
    refusal([&] {
      const Record record = decode_records(changed).at(0);
      CHECK(record.twin.value().checked_fatbin() == kFatbin);
      CHECK(encode_record(record) == bytes);
    });
  }
}

TEST_CASE("record: a newer version is refused as such") {
  std::string bytes = encode_record(sample_record());
  ++bytes[8];
  CHECK_REFUSED(decode_records(bytes), "needs a newer autordc");
}

TEST_CASE("record: what ends up in commands or indexes a list is checked") {
  const auto decode_with = [](void (*change)(Record&)) {
    Record record = sample_record();
    change(record);
    return decode_records(encode_record(record));
  };
  CHECK_REFUSED(decode_with([](Record& r) { r.summary.id = "a;b"; }), "module ID");
  CHECK_REFUSED(decode_with([](Record& r) { r.twin->summary.id = "../a"; }), "module ID");
  CHECK_REFUSED(decode_with([](Record& r) { r.summary.symbols[0].name = "a -o b"; }), "symbols");
  CHECK_REFUSED(decode_with([](Record& r) { r.twin->summary.symbols[0].uses = {2}; }), "symbols");
  CHECK_REFUSED(decode_with([](Record& r) { r.summary.symbols[0].repeated_calls = {2}; }), "symbols");
  CHECK_REFUSED(decode_with([](Record& r) { r.summary.symbols[0].kind = SymbolKind{4}; }), "symbols");
  CHECK_REFUSED(decode_with([](Record& r) { r.summary.symbols[0].linkage = Linkage{4}; }), "symbols");
  CHECK_REFUSED(decode_with([](Record& r) { r.targets.clear(); }), "targets");
  CHECK_REFUSED(decode_with([](Record& r) { r.targets[0].real_architecture.text = "9;x"; }), "targets");
  CHECK_REFUSED(decode_with([](Record& r) { r.targets[0].virtual_architecture.text = ""; }), "targets");
}

TEST_CASE("record: it is in an excluded section, with a warning only if an unseen link would go wrong") {
  const std::string plain = read_file(fixture("record-v1/recipe.o"));
  const auto warning_for = [&plain](const Record& record) {
    const std::string object = with_record(plain, record);
    return std::string(elf::File(object).contents(kWarningSection));
  };
  Record record = sample_record();
  const std::string object = with_record(plain, record);
  const elf::File file(object);
  CHECK(file.sections().back().name == kRecordSection);
  CHECK(file.sections().back().header.sh_flags == SHF_EXCLUDE);
  CHECK(warning_for(record).empty());
  record.summary.symbols.push_back({"_ZN1n5countE", SymbolKind::Variable, Linkage::Imported});
  CHECK(contains(warning_for(record), "extern variable n::count"));
  record.relocatable = true;
  CHECK(contains(warning_for(record), "a b.cu needs a device link"));
}

}  // namespace
}  // namespace autordc::test
