// The functions behind the stamps of a shared library's variables.
//
// A library mostly has a CUDA runtime of its own, and only that one knows where its variables are.
#pragma once

#include "shadows.h"

// The caller reports a failure, so the library's host code must not find it as its own last error.
static int find_own_variable(const void* argument, void** address) {
  const struct shadow* shadow = argument;
  const int earlier_error = cudaPeekAtLastError();
  if (shadow->is_managed) __cudaInitModule(shadow->module);

  const int status = cudaGetSymbolAddress(address, symbol_of(shadow));
  if (earlier_error == kSuccess) cudaGetLastError();
  return status;
}

// For a variable of another library, which the borrower need not link.
static int find_passed_on_variable(const void* argument, void** address) {
  const struct stamp* stamp = argument;
  return stamp->find(stamp->argument, address);
}
