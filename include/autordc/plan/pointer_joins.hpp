// Finds the calls that cross files with no symbol to show it.
//
// A device function's address means nothing outside the module that took it. Yet a program can store one in memory in
// one file, and call through it in another, and neither file then imports anything:
//
//     a.cu  __global__ void choose(Fn* f) { *f = twice; }                  takes a function of prototype (32)(32)
//     b.cu  __global__ void run(Fn* f, float* x) { *x = (*f)(*x); }        calls through (32)(32), and takes none
//
// Both files compile in whole-program mode, and the call goes astray unless they are in one module. All that PTX keeps
// of the pointer's type is the sizes of the result and the parameters. Many unrelated functions have the same sizes,
// and joining unrelated files can break a correct program. So a caller is joined to the files that take such an address
// only on better evidence:
//
//   - It takes the address of no function with that prototype itself, as in b.cu, so the pointer must be another's.
//   - It may make virtual calls on a polymorphic base class of which the other file makes objects.
//   - The user asked for rdc in both files, and then any pointer may cross.
//
// Other matches are only reported, as suspects.
#pragma once

#include "autordc/plan/plan.hpp"

namespace autordc::plan {

// A linked file that takes a function's address, or calls through one.
struct PointerUser {
  size_t unit;
  const PointerFacts* facts;
  bool by_hand;  // It was compiled with -dc.
  bool has_rdc_meaning;
};

struct PointerMatches {
  std::vector<Edge> joins;
  std::vector<Suspect> suspects;  // Joined or not. The planner drops those that end up together.
};

PointerMatches match_pointers(const std::vector<PointerUser>& users);

}  // namespace autordc::plan
