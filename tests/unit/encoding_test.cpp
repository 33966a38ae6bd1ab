#include "autordc/binary/bytes.hpp"
#include "autordc/support/compress.hpp"
#include "autordc/support/serialize.hpp"
#include "helpers.hpp"

namespace autordc::test {
namespace {

TEST_CASE("serialize: the bytes are those that docs/record.md gives") {
  CHECK(serialize(127U) == "\x7F");
  CHECK(serialize(300U) == "\xAC\x02");
  CHECK(serialize(Strings{"x", "yz"}) == "\2\1x\2yz");
  CHECK(serialize(std::optional<std::string>("x")) == "\1\1x");
  CHECK(serialize(std::optional<std::string>()) == std::string(1, '\0'));
  CHECK(deserialize<uint64_t>(serialize(UINT64_MAX)) == UINT64_MAX);
}

struct Older {
  std::string name;

  static auto fields(auto& self) { return std::tie(self.name); }
};

struct Newer {
  std::string name;
  Strings added{"default"};

  static auto fields(auto& self) { return std::tie(self.name, self.added); }
};

TEST_CASE("serialize: a field can be added, for readers before it and after") {
  CHECK(serialize(Older{"x"}) == std::string_view("\1\2\1x\0", 5));
  const auto older = deserialize<std::vector<Older>>(serialize(std::vector<Newer>{{"a", {"b"}}, {"c", {}}}));
  CHECK(older.at(1).name == "c");
  CHECK(deserialize<Newer>(serialize(Older{"x"})).added == Strings{"default"});
  CHECK_REFUSED(deserialize<Older>(std::string_view("\1\1\5abcde\0", 9)), "ends too soon");
}

TEST_CASE("serialize: sizes that the data cannot hold are refused") {
  CHECK_REFUSED(deserialize<std::string>("\5four"), "ends too soon");
  CHECK_REFUSED(deserialize<Strings>(serialize(UINT64_MAX)), "too long");
  CHECK_REFUSED(deserialize<uint64_t>(std::string(11, '\xFF')), "too long");
}

TEST_CASE("serialize: a few packed bytes cannot ask for gigabytes of items") {
  const auto empty_strings = [](size_t count) { return serialize(count) + std::string(count, '\0'); };
  constexpr size_t kMost = serialization::kMostItems;
  CHECK_REFUSED(deserialize<Strings>(empty_strings(kMost + 1)), "past the limit");
  using Lists = std::vector<std::vector<uint8_t>>;
  CHECK(deserialize<Lists>(fmt::format("\1{}", empty_strings(kMost - 1))).at(0).size() == kMost - 1);
  CHECK_REFUSED(deserialize<Lists>(fmt::format("\2{}{}", empty_strings(2), empty_strings(kMost - 1))),
                "past the limit");
}

TEST_CASE("compress: zstd gives the bytes back, and notices damage") {
  for (const std::string& bytes : {std::string(), std::string("text"), std::string(10'000'000, '\0')}) {
    CHECK((zstd_decompress(zstd_compress(bytes)) == bytes));
  }
  CHECK_REFUSED(zstd_decompress(replace_all(zstd_compress("some text"), "text", "test")), "damaged");
}

TEST_CASE("compress: a false size is refused before memory is spent on it") {
  const auto frame_of = [](uint64_t size) { return fmt::format("\x28\xB5\x2F\xFD\xE0{}", bytes_of(size)); };
  CHECK_REFUSED(zstd_decompress(frame_of(kMostUnpackedBytes + 1)), "limit of 1 GiB");
  CHECK_REFUSED(zstd_decompress(frame_of(kMostUnpackedBytes)), "damaged");
  CHECK(lz4_decompress("\x30xyz", 3) == "xyz");
  CHECK_REFUSED(lz4_decompress("\x30xyz", 2), "damaged");
  CHECK_REFUSED(lz4_decompress("\x30xyz", kMostUnpackedBytes), "damaged");
  CHECK_REFUSED(lz4_decompress("\x30xyz", kMostUnpackedBytes + 1), "limit of 1 GiB");
}

}  // namespace
}  // namespace autordc::test
