// Decides how many jobs autordc may run at once. A slot is the right to run one job beyond the first, which every
// process may run.
//
// autordc is one job of a build, and has parallel work of its own. Under `make -j8`, eight compiles that each ran eight
// steps would be 64 processes. make's jobserver prevents that. It is a pipe, named in MAKEFLAGS, that holds a byte for
// each job that may still start:
//
//     MAKEFLAGS=-j8 --jobserver-auth=fifo:/tmp/GMfifo123     since make 4.4
//     MAKEFLAGS=-j8 --jobserver-auth=3,4                     before: the descriptors of the pipe's two ends
//
// Taking a slot reads such a byte, the token, and giving it back writes it again. Nobody waits for a slot: without one,
// the work goes on in the jobs that there are. With a jobserver or without, a process never runs more jobs than it has
// cores, or than MAKEFLAGS's -j allows.
#pragma once

#include "autordc/support/files.hpp"

namespace autordc {

// With whom the cores are shared where there is no jobserver.
enum class Sharing {
  OnlyWithMake,

  // Also with this user's other compiles and links. Ninja starts one for each core, and if each of those started a job
  // for each core in turn, memory would run out.
  WithOtherCommands,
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

// Tells this user's other commands that this process keeps a core busy. It does nothing if all cores are claimed.
void claim_own_core();

// For a process that from now on only waits for another autordc.
void release_own_core();

}  // namespace autordc
