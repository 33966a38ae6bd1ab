// Finds the calls that cross files with no symbol to show it.
//
// A device function's address means nothing outside the module that took it. Yet a program can store one in memory in
// one file, and call through it in another, and neither file then imports anything:
//
//     a.cu  __global__ void choose(Fn* f) { *f = twice; }                  lets out a function of type float(float)
//     b.cu  __global__ void run(Fn* f, float* x) { *x = (*f)(*x); }        calls a pointer that comes from outside
//
// Both files compile in whole-program mode, and the call goes astray unless they are in one module. Such a call may
// mean any function of its type that another file lets out, and a virtual call any override under its root class.
//
//   - It is proof if the caller has no function of its own that the call could mean. Then any function will do that has
//     the sizes of the call, its prototype, since C code casts its callbacks.
//   - Otherwise it is a guess. Prototypes serve for a guess only where a file does not tell its types, where the
//     function's address is cast, or where the user asked for rdc in both.
//
// Other matches of prototypes are only reported, as suspects.
#pragma once

#include "autordc/plan/marker.hpp"

namespace autordc::plan {

// A linked file that takes a function's address, or calls through one.
struct PointerUser {
  size_t unit;
  const PointerFacts* facts;
  bool by_hand = false;  // It was compiled with -dc.
  bool means_rdc = false;
  bool needs_rdc = false;
  bool is_left_apart = false;
};

struct PointerMatches {
  std::vector<Edge> joins;        // The surest first.
  std::vector<Suspect> suspects;  // Joined or not.
};

std::vector<PointerUser> pointer_users(const Marker& marker);
PointerMatches match_pointers(const std::vector<PointerUser>& users);

}  // namespace autordc::plan
