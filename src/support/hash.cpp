#include "autordc/support/hash.hpp"

#define XXH_INLINE_ALL
#include <xxhash.h>
#include <boost/algorithm/hex.hpp>

namespace autordc {

struct Hasher::State {
  XXH3_state_t xxh;
};

Hasher::Hasher() : state_(std::make_unique<State>()) { XXH3_128bits_reset(&state_->xxh); }
Hasher::~Hasher() = default;

Hasher& Hasher::add(std::string_view part) {
  const uint64_t size = part.size();
  XXH3_128bits_update(&state_->xxh, &size, sizeof size);
  XXH3_128bits_update(&state_->xxh, part.data(), part.size());
  return *this;
}

Hasher& Hasher::add(const Strings& parts) {
  add(std::to_string(parts.size()));
  for (const std::string& part : parts) add(part);
  return *this;
}

std::string Hasher::digest() const {
  XXH128_canonical_t bytes;
  XXH128_canonicalFromHash(&bytes, XXH3_128bits_digest(&state_->xxh));
  return boost::algorithm::hex_lower(std::string(std::begin(bytes.digest), std::end(bytes.digest)));
}

}  // namespace autordc
