#include "../fuzz/readers.hpp"
#include "helpers.hpp"

namespace autordc::test {
namespace {

TEST_CASE("truncation: every reader takes its samples whole, and cut at any byte reads or refuses them") {
  const InScratch scratch;
  for (const Reader& reader : readers(AUTORDC_FIXTURES)) {
    CAPTURE(reader.name);
    CHECK(!reader.samples.empty());
    for (const std::string& sample : reader.samples) {
      CHECK_NOTHROW(reader.read(sample));
      for (size_t size = 0; size < sample.size(); ++size) {
        // A copy of exactly this size, so that a sanitizer sees a read past its end.
        const std::vector<char> cut(sample.data(), sample.data() + size);
        CAPTURE(size);
        REQUIRE_NOTHROW(refusal([&] { reader.read({cut.data(), cut.size()}); }));
      }
    }
  }
}

}  // namespace
}  // namespace autordc::test
