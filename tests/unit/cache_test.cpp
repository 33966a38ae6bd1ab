#include "autordc/support/cache.hpp"

#include "helpers.hpp"

namespace autordc::test {
namespace {

fs::path only_entry(const Cache& store) { return *fs::directory_iterator(store.folder()); }

TEST_CASE("cache: a value is made once") {
  const Cache store(new_scratch_folder() / "new/cache", 1000);
  int made = 0;
  const auto make = [&made] { return Strings{std::to_string(++made)}; };
  CHECK(store.remember("key", make) == Strings{"1"});
  CHECK(store.remember("key", make) == Strings{"1"});
  CHECK(store.remember("other", make) == Strings{"2"});
  CHECK(store.usage().entries == 2);
}

TEST_CASE("cache: a value in another encoding is made again") {
  const Cache store(new_scratch_folder(), 1000);
  store.store("key", "\x05");
  CHECK(store.remember("key", [] { return Strings{"new"}; }) == Strings{"new"});
  CHECK(store.recall<Strings>("key") == Strings{"new"});
}

TEST_CASE("cache: what was used longest ago goes first") {
  const Cache store(new_scratch_folder(), 1000);
  const auto store_and_age = [&store](const std::string& key) {
    store.store(key, std::string(400, 'x'));
    for (const fs::directory_entry& entry : fs::directory_iterator(store.folder())) {
      fs::last_write_time(entry, fs::last_write_time(entry) - std::chrono::hours(1));
    }
  };
  store_and_age("first");
  store_and_age("second");
  CHECK(store.find("first"));
  store_and_age("third");
  CHECK(store.find("first"));
  CHECK(!store.find("second"));
  CHECK(store.find("third"));
  CHECK(store.usage().bytes <= 1000);

  store.store("too large", std::string(1000, 'x'));
  CHECK(!store.find("too large"));
  CHECK(store.usage().entries == 2);
}

TEST_CASE("cache: clearing it spares other files") {
  const Cache store(new_scratch_folder(), 1000);
  store.store("key", "value");
  write_file(store.folder() / "notes.entry", "mine");
  store.trim(0);
  CHECK(store.usage().entries == 0);
  CHECK(read_file(store.folder() / "notes.entry") == "mine");
}

TEST_CASE("cache: an entry that is cut, changed or of another key is a miss") {
  const Cache store(new_scratch_folder(), 1000);
  store.store("key", "value");
  const fs::path path = only_entry(store);
  const std::string whole = read_file(path);
  for (size_t at = 0; at < whole.size(); ++at) {
    write_file(path, whole.substr(0, at));
    CHECK(!store.find("key"));
    write_file(path, std::string(whole).replace(at, 1, "?"));
    CHECK(!store.find("key"));
  }
  const Cache other(new_scratch_folder(), 1000);
  other.store("other key", "value");
  write_file(path, read_file(only_entry(other)));
  CHECK(!store.find("key"));
  store.store("key", "mended");
  CHECK(store.find("key") == "mended");
}

TEST_CASE("cache: it is private, and not trusted if others can write to it") {
  const Cache store(new_scratch_folder() / "cache", 1000);
  store.store("key", "value");
  CHECK(fs::status(store.folder()).permissions() == fs::perms::owner_all);
  CHECK(fs::status(only_entry(store)).permissions() == (fs::perms::owner_read | fs::perms::owner_write));
  for (const fs::perms writer : {fs::perms::group_write, fs::perms::others_write}) {
    fs::permissions(store.folder(), fs::perms::owner_all | writer);
    const Cache shared(store.folder(), 1000);
    CHECK(!shared.usable());
    CHECK(!shared.find("key"));
  }
}

TEST_CASE("cache: with no folder or no room, values are made each time") {
  for (const Cache& store : {Cache("", 1000), Cache("/dev/null/cache", 1000), Cache(new_scratch_folder(), 0)}) {
    int made = 0;
    const auto make = [&made] { return ++made; };
    CHECK(store.remember("key", make) == 1);
    CHECK(store.remember("key", make) == 2);
    CHECK(store.usage().entries == 0);
  }
}

}  // namespace
}  // namespace autordc::test
