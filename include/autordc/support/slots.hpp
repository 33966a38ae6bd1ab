// Leave to run one more job than the one that every process may run.
#pragma once

#include "autordc/support/files.hpp"

namespace autordc {

// With whom the cores are shared where there is no jobserver.
enum class Sharing {
  WithMake,  // With nobody: a link is usually the last job of a build.

  // Also with this user's other compiles. Ninja starts one for each core, and if each of those started a step for each
  // core in turn, memory would run out.
  WithOtherCompiles,
};

// It is given back when it is destroyed.
class Slot {
 public:
  static std::optional<Slot> try_take(Sharing sharing);

  Slot(Slot&& other) noexcept : token_(std::exchange(other.token_, std::nullopt)), core_(std::move(other.core_)) {}
  Slot& operator=(Slot&&) = delete;
  ~Slot();

 private:
  explicit Slot(char token) : token_(token) {}

  std::optional<char> token_;
  Descriptor core_;
};

// Tells other compiles that this process keeps a core busy, unless all are taken.
void claim_own_core();

}  // namespace autordc
