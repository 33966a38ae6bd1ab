// The first rule: one name is one thing, as in C++.
//
// Whole-program mode gives each file its own copy of a template variable, of an inline function's static, of a header's
// variable, of the address of an inline function or constant, and of a kernel template with its attributes. A program
// that plain nvcc builds may count on that, or may be wrong for it. What each file does with its copy tells which:
//
//     a.cu  sets and reads it     b.cu  sets and reads it     each stands alone, and they stay apart
//     a.cu  only sets it          b.cu  reads it              one thing, as a.cu's would have no purpose
//     a.cu  only reads it         b.cu  only reads it         nothing changes it, so a copy is as good as one
//
// If one of the files needs rdc, the program has rdc's meaning, and no copy stands alone. A header's variable that is
// neither inline nor a template has no such meaning, as rdc refuses its second definition.
#pragma once

#include "autordc/plan/unit.hpp"

namespace autordc::plan {

struct Copy {
  size_t unit;
  const DeviceSymbol* symbol;
  bool needs_rdc;
};

// `copies` all have one name. A unit may have several entries, for its own code and for what it lends.
bool must_be_one(const std::vector<Copy>& copies);

}  // namespace autordc::plan
