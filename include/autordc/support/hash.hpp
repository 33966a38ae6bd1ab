// Content hashes: XXH3 with 128 bits.
#pragma once

#include <memory>

#include "autordc/support/text.hpp"

namespace autordc {

constexpr size_t kDigestLength = 32;

class Hasher {
 public:
  Hasher();
  Hasher(const Hasher&) = delete;
  Hasher& operator=(const Hasher&) = delete;
  ~Hasher();

  // Parts keep their bounds: ("ab", "c") differs from ("a", "bc").
  Hasher& add(std::string_view part);
  Hasher& add(const Strings& parts);

  // In hexadecimal.
  [[nodiscard]] std::string digest() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

template <class... Parts>
std::string digest_of(const Parts&... parts) {
  Hasher hasher;
  (hasher.add(parts), ...);
  return hasher.digest();
}

}  // namespace autordc
