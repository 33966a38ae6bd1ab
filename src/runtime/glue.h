// The fixed part of a module's glue. See link/host/glue.hpp, whose generator defines REGISTRATIONS, `wrapper` and
// register_added_variables(), and uses three macros:
//
//     RELOCATABLE   defines a function that a relocatable member calls with its callback
//     FORWARD       defines a member's redirected functions, which look each name up in its sorted table
//     OPEN          defines a promoted member's stand-in for __cudaRegisterFatBinary
//
// A member registers twice, from start() and from its own constructor; the second time does nothing. What it registers
// besides its first fatbin is tile code, which passes through unchanged.
#pragma once

#include "cuda.h"

struct wrapper {
  int magic, version;
  const void* code;
  const void* const* parts;
};
struct name {
  const char *in_object, *in_module;
};

void** __cudaRegisterFatBinary(void*);
void __cudaRegisterFatBinaryEnd(void**);
void __cudaUnregisterFatBinary(void**);
void __cudaRegisterFunction(void**, const char*, const char*, const char*, int, void*, void*, void*, void*, void*);
int atexit(void (*)(void));

static struct wrapper wrapper __attribute__((aligned(8), section(".nvFatBinSegment")));
static void** handle;
static void register_added_variables(void);

static void close_module(void) { __cudaUnregisterFatBinary(handle); }

#ifdef TUNING_ID
char* secure_getenv(const char*);
int snprintf(char*, size, const char*, ...);
int open(const char*, int, ...);
int close(int);
long lseek(int, long, int);
void* mmap(void*, size, int, int, int, long);

// `autordc tune` names a folder. A file there with this module's name tells it that the module was loaded, and may hold
// other code for it: the wrapper's version, the offsets of the fatbin and of its parts, a zero, and then those.
static void take_trial_code(void) {
  enum { kReadOrCreate = 0100, kFromEnd = 2, kReadAndWrite = 3, kPrivate = 2 };
  const char* folder = secure_getenv("__autordc_trial");
  if (!folder) return;

  char path[4096];
  snprintf(path, sizeof path, "%s/%s", folder, TUNING_ID);
  int file = open(path, kReadOrCreate, 0600);
  long bytes = lseek(file, 0, kFromEnd);
  if (bytes > 0) {
    size* words = mmap(0, bytes, kReadAndWrite, kPrivate, file, 0);
    for (size* offset = words + 1; *offset; ++offset) *offset += (size)words;
    wrapper.version = words[0];
    wrapper.code = (const void*)words[1];
    wrapper.parts = words[0] == 2 ? (const void* const*)(words + 2) : 0;
  }
  close(file);
}
#else
static void take_trial_code(void) {}
#endif

static void** open_module(void) {
  if (!handle) {
    take_trial_code();
    handle = __cudaRegisterFatBinary(&wrapper);
    atexit(close_module);
    register_added_variables();
  }
  return handle;
}

static void finish(int* done) {
  static int finished;
  if (!*done && ++finished == REGISTRATIONS) __cudaRegisterFatBinaryEnd(handle);
  *done = 1;
}

static const char* find(const struct name* names, int count, const char* wanted, const char* otherwise) {
  int low = 0;
  while (low < count) {
    int middle = (low + count) / 2, order = __builtin_strcmp(names[middle].in_object, wanted);
    if (order == 0) return names[middle].in_module;
    if (order < 0)
      low = middle + 1;
    else
      count = middle;
  }
  return otherwise;
}

#define RELOCATABLE(function)                          \
  HIDDEN void function(void (*register_all)(void**)) { \
    static int done;                                   \
    if (!done) register_all(open_module());            \
    finish(&done);                                     \
  }

#define FORWARD_VARIABLE(function, suffix, count, otherwise)                                                   \
  HIDDEN void function##suffix(void** h, void* shadow, char* unused, const char* name, int ext, size n, int c, \
                               int g) {                                                                        \
    if (h != handle || (!done##suffix && (name = find(names##suffix, count, name, otherwise))))                \
      function(h, shadow, name, name, 0, n, c, g);                                                             \
  }

#define FORWARD(suffix, count, otherwise)                                                                           \
  static int done##suffix;                                                                                          \
  HIDDEN void __cudaRegisterFunction##suffix(void** h, const char* stub, char* unused, const char* name, int limit, \
                                             void* a, void* b, void* c, void* d, void* e) {                         \
    if (h != handle || (!done##suffix && (name = find(names##suffix, count, name, otherwise))))                     \
      __cudaRegisterFunction(h, stub, name, name, limit, a, b, c, d, e);                                            \
  }                                                                                                                 \
  FORWARD_VARIABLE(__cudaRegisterVar, suffix, count, otherwise)                                                     \
  FORWARD_VARIABLE(__cudaRegisterManagedVar, suffix, count, otherwise)                                              \
  HIDDEN void __cudaRegisterFatBinaryEnd##suffix(void** h) {                                                        \
    if (h == handle)                                                                                                \
      finish(&done##suffix);                                                                                        \
    else                                                                                                            \
      __cudaRegisterFatBinaryEnd(h);                                                                                \
  }                                                                                                                 \
  HIDDEN void __cudaUnregisterFatBinary##suffix(void** h) {                                                         \
    if (h != handle) __cudaUnregisterFatBinary(h);                                                                  \
  }

#define OPEN(function)                                                        \
  HIDDEN void** function(void* fatbin) {                                      \
    static void* first;                                                       \
    if (!first) first = fatbin;                                               \
    return fatbin == first ? open_module() : __cudaRegisterFatBinary(fatbin); \
  }
