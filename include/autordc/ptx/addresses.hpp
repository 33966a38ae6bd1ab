// Finds what a text's code does with the address of each variable and function.
//
// An address is followed through the registers that are computed from it, whatever the order of the instructions, and
// into and out of the text's own functions. Where it goes anywhere else, it has leaked, and anything may be done.
//
//     mov.u64 %rd1, table;  add.s64 %rd2, %rd1, 8;  ld.global.u32 %r1, [%rd2];       loads from table
//     mov.u64 %rd1, table;  st.global.u64 [%rd3], %rd1;                              leaks its address
#pragma once

#include "autordc/ptx/parser.hpp"

namespace autordc::ptx {

struct Access {
  bool is_named = false;
  bool loads = false;  // A counter that is only added to is not loaded from.
  bool stores = false;
  bool compares = false;  // With an address that may be another's.
  bool leaks = false;
  bool may_be_tag = false;  // Its address is only let out, by code that compares pointers which it loads.

  // Of a table of functions: what is done with the addresses that are loaded from it.
  bool compares_contents = false;
  bool leaks_contents = false;

  void add(const Access& other);
};

// Whether other files may call the text's functions.
enum class Callers { OwnKernels, AnyFile };

// One for each symbol.
std::vector<Access> accesses(const std::vector<Symbol>& symbols, Callers callers);

// The prototypes of the function's calls whose pointer comes from outside it: from an argument, memory or a call.
Strings open_prototypes(const Symbol& function);

}  // namespace autordc::ptx
