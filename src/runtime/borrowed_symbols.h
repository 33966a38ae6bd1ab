// The runtime's functions that take a symbol, for the shadow of a borrowed variable.
//
// The runtime here does not know such a shadow, so each becomes the function that takes an address.
#pragma once

#include "borrower.h"

// Null for any other symbol.
static const struct shadow* borrowed_shadow(const void* symbol) {
  for (struct shadow* const* item = autordc_borrowed_shadows; symbol && *item; ++item) {
    if (symbol_of(*item) == symbol) return *item;
  }
  return 0;
}

// Null if it is not borrowed, or cannot be found. The real function then fails as it does for any symbol that it lacks.
static char* borrowed_address(const void* symbol, void* stream) {
  const struct shadow* shadow = borrowed_shadow(symbol);
  if (!shadow) return 0;

  void* address = 0;
  struct thread_state state;
  const int is_found =
      enter_context(stream, &state) == kSuccess && shadow->stamp->find(shadow->stamp->argument, &address) == kSuccess;
  leave_context(&state);
  return is_found ? address : 0;
}

struct copy {
  void* target;
  const void* source;
  int direction;
};

// A copy that the real function would refuse becomes one that its substitute refuses with the same error. That is the
// only way to set the thread's last error.
static struct copy checked_copy(struct copy copy, const void* symbol, size bytes, size offset, int host_direction) {
  const size room = borrowed_shadow(symbol)->bytes;
  if (offset > room || bytes > room - offset) return (struct copy){0, 0, copy.direction};
  if (copy.direction != host_direction && copy.direction < kDeviceToDevice) copy.direction = kNoDirection;
  return copy;
}

#define UNPACK(...) __VA_ARGS__

// Each of the lists in parentheses is empty, or has a comma on the side of the copy's own parameters.
#define WRAP_COPY(function, substitute, leading, leading_names, trailing, trailing_names, stream, symbol, ends,        \
                  host_direction)                                                                                      \
  WRAPPER(int, function,                                                                                               \
          (UNPACK leading void* target, const void* source, size bytes, size offset, int direction UNPACK trailing)) { \
    char* address = borrowed_address(symbol, stream);                                                                  \
    if (!address)                                                                                                      \
      return __real_##function(UNPACK leading_names target, source, bytes, offset, direction UNPACK trailing_names);   \
    const struct copy copy =                                                                                           \
        checked_copy((struct copy){UNPACK ends, direction}, symbol, bytes, offset, host_direction);                    \
    return substitute(UNPACK leading_names copy.target, copy.source, bytes, copy.direction UNPACK trailing_names);     \
  }

#define WRAP_COPIES(to_symbol, from_symbol, ...)                                       \
  WRAP_COPY(to_symbol, __VA_ARGS__, target, (address + offset, source), kHostToDevice) \
  WRAP_COPY(from_symbol, __VA_ARGS__, source, (target, address + offset), kDeviceToHost)

// clang-format off
WRAP_COPIES(cudaMemcpyToSymbol, cudaMemcpyFromSymbol, cudaMemcpy, (), (), (), (), 0)
WRAP_COPIES(cudaMemcpyToSymbol_ptds, cudaMemcpyFromSymbol_ptds, cudaMemcpy_ptds, (), (), (), (), 0)
WRAP_COPIES(cudaMemcpyToSymbolAsync, cudaMemcpyFromSymbolAsync, cudaMemcpyAsync,
            (), (), (, void* stream), (, stream), stream)
WRAP_COPIES(cudaMemcpyToSymbolAsync_ptsz, cudaMemcpyFromSymbolAsync_ptsz, cudaMemcpyAsync_ptsz,
            (), (), (, void* stream), (, stream), stream)
WRAP_COPIES(cudaGraphAddMemcpyNodeToSymbol, cudaGraphAddMemcpyNodeFromSymbol, cudaGraphAddMemcpyNode1D,
            (void* node, void* graph, void* dependencies, size count,), (node, graph, dependencies, count,), (), (), 0)
WRAP_COPIES(cudaGraphMemcpyNodeSetParamsToSymbol, cudaGraphMemcpyNodeSetParamsFromSymbol,
            cudaGraphMemcpyNodeSetParams1D, (void* node,), (node,), (), (), 0)
WRAP_COPIES(cudaGraphExecMemcpyNodeSetParamsToSymbol, cudaGraphExecMemcpyNodeSetParamsFromSymbol,
            cudaGraphExecMemcpyNodeSetParams1D, (void* graph, void* node,), (graph, node,), (), (), 0)
// clang-format on

WRAPPER(int, cudaGetSymbolAddress, (void** address, const void* symbol)) {
  char* found = address ? borrowed_address(symbol, 0) : 0;
  if (!found) return __real_cudaGetSymbolAddress(address, symbol);
  *address = found;
  return kSuccess;
}

WRAPPER(int, cudaGetSymbolSize, (size * bytes, const void* symbol)) {
  const struct shadow* shadow = bytes ? borrowed_shadow(symbol) : 0;
  if (!shadow) return __real_cudaGetSymbolSize(bytes, symbol);
  *bytes = shadow->bytes;
  return kSuccess;
}
