// Learns the shadows of the variables that a shared library lends, or that a link borrows.
//
// A shadow may be local to its object, or stripped of its name. But the object hands it to the runtime, so those calls
// are renamed to the functions that WATCH defines. See link/libraries/glue.hpp.
#pragma once

#include "cuda.h"

// The stamp of a lent variable. Programs call it in libraries of other releases, so it never changes.
struct stamp {
  // Gives the variable's address in the current context, and returns a cudaError_t.
  int (*find)(const void* argument, void** address);
  const void* argument;
};

struct shadow {
  void* address;  // Of a managed variable, that of a pointer to it.
  int is_managed;
  void** module;

  // Of a borrowed variable, which the runtime here is not told of.
  const struct stamp* stamp;
  size bytes;
};

struct watched {
  const char* name;
  struct shadow* shadow;
};

void* bsearch(const void* key, const void* items, size count, size item_bytes, int (*)(const void*, const void*));

static int compare_names(const void* name, const void* watched) {
  return __builtin_strcmp(name, ((const struct watched*)watched)->name);
}

// True if the variable is to be registered.
static int note_shadow(const struct watched* names, size count, const char* name, void** module, void* address,
                       int is_managed) {
  const struct watched* found = bsearch(name, names, count, sizeof *names, compare_names);
  if (!found) return 1;

  found->shadow->address = address;
  found->shadow->is_managed = is_managed;
  found->shadow->module = module;
  return !found->shadow->stamp;
}

// What host code passes to the runtime for the variable.
static void* symbol_of(const struct shadow* shadow) {
  return shadow->is_managed ? *(void**)shadow->address : shadow->address;
}

#define WATCH_FUNCTION(function, next, names, is_managed)                                                             \
  register_variable next;                                                                                             \
  HIDDEN void function(void** module, void* address, const char* unused, const char* name, int is_extern, size bytes, \
                       int is_constant, int is_global) {                                                              \
    if (note_shadow(names, sizeof names / sizeof *names, name, module, address, is_managed))                          \
      next(module, address, unused, name, is_extern, bytes, is_constant, is_global);                                  \
  }

// `names` is sorted. The object would otherwise call the functions that end in `next_suffix`.
#define WATCH(suffix, next_suffix, names)                                             \
  WATCH_FUNCTION(__cudaRegisterVar##suffix, __cudaRegisterVar##next_suffix, names, 0) \
  WATCH_FUNCTION(__cudaRegisterManagedVar##suffix, __cudaRegisterManagedVar##next_suffix, names, 1)
