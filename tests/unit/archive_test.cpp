#include "autordc/binary/archive.hpp"

#include "helpers.hpp"

namespace autordc::test {
namespace {

Strings member_names(const ar::Archive& archive) {
  Strings names;
  for (const ar::Member& member : archive.members) names.emplace_back(member.name);
  return names;
}

Strings index_lines(const ar::Archive& archive) {
  Strings lines;
  for (const ar::IndexEntry& entry : archive.index)
    lines.push_back(fmt::format("{} in {}", entry.symbol, entry.member));
  sort_unique(lines);
  return lines;
}

void make_archive_members() {
  fs::create_directory("sub");
  write_file("odd.txt", "abc");
  succeed({{"g++", "-c", fixture("host.cpp"), "-o", "sub/a name longer than sixteen.o"}});
}

const Strings kHostIndex{"provided in 1", "replaceable in 1", "variable in 1"};

TEST_CASE("archive: GNU ar's own is read, with long names and its index" * needs("g++")) {
  const InScratch scratch;
  make_archive_members();
  shell("ar rcs lib.a odd.txt sub/*.o && ar rcsT thin.a odd.txt sub/*.o");

  const std::string bytes = read_file("lib.a");
  const ar::Archive archive = ar::read(bytes);
  CHECK(!archive.thin);
  REQUIRE(member_names(archive) == Strings{"odd.txt", "a name longer than sixteen.o"});
  CHECK(archive.members[0].bytes == "abc");
  CHECK(archive.members[1].bytes == read_file("sub/a name longer than sixteen.o"));
  CHECK(index_lines(archive) == kHostIndex);

  const std::string thin_bytes = read_file("thin.a");
  const ar::Archive thin = ar::read(thin_bytes);
  CHECK(thin.thin);
  REQUIRE(member_names(thin) == Strings{"odd.txt", "sub/a name longer than sixteen.o"});
  CHECK(thin.members[1].bytes.empty());
  CHECK(index_lines(thin) == kHostIndex);
}

TEST_CASE("archive: what we write, we and the real tools read" * needs("g++")) {
  const InScratch scratch;
  make_archive_members();
  const std::string object = read_file("sub/a name longer than sixteen.o");
  const std::string bytes = ar::write({{"odd.txt", "abc"}, {"folder/same.o", object}, {"same.o", ""}});
  const ar::Archive archive = ar::read(bytes);
  REQUIRE(member_names(archive) == Strings{"odd.txt", "same.o", "same.o"});
  CHECK(archive.members[1].bytes == object);
  CHECK(index_lines(archive) == kHostIndex);
  CHECK(ar::write(archive.members) == bytes);

  write_file("lib.a", bytes);
  CHECK(shell("ar t lib.a") == "odd.txt\nsame.o\nsame.o\n");
  CHECK(contains(shell("ld -r -u provided lib.a -o taken.o && nm taken.o"), "T provided"));
}

TEST_CASE("archive: a thin one points into the archives that were added to it" * needs("ar")) {
  const InScratch scratch;
  shell("printf one >short.o && printf three >a_name_past_sixteen_bytes.o && ar qc in.a *.o && ar qcT out.a in.a");
  const std::string inner = read_file("in.a");
  const std::string outer = read_file("out.a");
  Strings members;
  for (const ar::Member& pointer : ar::read(outer).members) {
    const ar::Member member = ar::member_at(inner, pointer.nested_at);
    members.push_back(fmt::format("{} {} {}", pointer.name, member.name, member.bytes));
  }
  CHECK(members == Strings{"in.a a_name_past_sixteen_bytes.o three", "in.a short.o one"});
  CHECK_REFUSED(ar::member_at(inner, 9), "header is damaged");
}

TEST_CASE("archive: an empty one") {
  CHECK(ar::read("!<arch>\n").members.empty());
  const std::string bytes = ar::write({});
  CHECK(ar::read(bytes).members.empty());
}

TEST_CASE("archive: damage is refused") {
  const std::string whole = read_file(fixture("record-v1/libportable.a"));
  constexpr size_t kIndexStart = 68;
  CHECK_REFUSED(ar::read("!<arch"), "not an archive");
  CHECK_REFUSED(ar::read(whole.substr(0, whole.size() - 2)), "cut short");
  CHECK_REFUSED(ar::read(std::string(whole).replace(kIndexStart - 2, 1, "x")), "header is damaged");
  CHECK_REFUSED(ar::read(std::string(whole).replace(kIndexStart, 1, "\x7F")), "index is damaged");
  CHECK_REFUSED(ar::read(std::string(whole).replace(kIndexStart + 4, 1, "\x7F")), "index is damaged");
}

}  // namespace
}  // namespace autordc::test
