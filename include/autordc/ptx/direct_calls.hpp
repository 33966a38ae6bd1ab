// Turns calls through pointers into direct calls.
//
// A function whose address is taken must follow the standard calling convention, as ptxas cannot see its callers, and
// every call of it then spills registers. A function that is only called by name gets a convention made to measure, or
// is inlined. So each possible target gets a copy that stands for it wherever its address is taken, and
//
//     call (result), %pointer, (argument), prototype;
//
// becomes a test of the pointer against each target's copy, with a call of the target itself:
//
//     if (%pointer == by_pointer::area) call area; else if (%pointer == by_pointer::volume) call volume; else ...
//
// Each function still has one address, and the code that runs has the name that a debugger's user knows. The last
// branch is the call through the pointer if that may hold another function, and otherwise a trap.
#pragma once

#include <tuple>

#include "autordc/ptx/program.hpp"

namespace autordc::ptx {

// With more, the tests cost more than the copies gain. docs/performance.md has the measurements.
constexpr size_t kMostDirectTargets = 6;

// Why a call through a pointer is still there.
enum class WhyIndirect : uint8_t {
  ManyTargets,
  NoTarget,     // No function here has its prototype.
  Recursion,    // A target can reach itself, so it needs the standard convention anyway.
  OutsideCode,  // The target may be in other code of the module.
  UnknownForm,  // The call or a target is written in a way that cannot be copied.
};

struct IndirectCall {
  std::string caller;
  std::string prototype;
  WhyIndirect reason = WhyIndirect::ManyTargets;
  uint64_t targets = 0;
  uint64_t direct_targets = 0;  // Those that it calls directly all the same.

  static auto fields(auto& self) {
    return std::tie(self.caller, self.prototype, self.reason, self.targets, self.direct_targets);
  }
  auto operator<=>(const IndirectCall&) const = default;
};

struct CallReport {
  uint64_t made_direct = 0;            // The calls that are direct for every function of their prototype.
  std::vector<IndirectCall> indirect;  // Sorted.
  uint64_t open_to_casts = 0;          // The direct ones that keep a last branch for a function of another prototype.

  static auto fields(auto& self) { return std::tie(self.made_direct, self.indirect, self.open_to_casts); }
};

// `has_all_targets` says that no code outside `program` takes an address that could reach it.
CallReport make_calls_direct(Program& program, bool has_all_targets);

}  // namespace autordc::ptx
