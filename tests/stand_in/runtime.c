// A CUDA runtime that runs nothing. It writes what a program registers and uses into the folder that STAND_IN_TRACE
// names, for bindings.py to judge. Each process has a file PID.trace, with a line for each call:
//
//     open HANDLE PARTS                    with the fatbin in PID.HANDLE.0, and those it was linked from in .1 and on
//     kernel HANDLE ADDRESS NAME 0
//     variable HANDLE ADDRESS NAME SIZE
//     end HANDLE
//     close HANDLE
//     use KIND ADDRESS                     a launch, an attribute, or a copy to or from a symbol
#include "runtime.h"

#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { kSuccess = 0, kDeviceToHost = 2, kLinkedWrapper = 2 };

struct Fatbin {
  uint32_t magic;
  uint16_t version;
  uint16_t header_size;
  uint64_t size;
};

struct Wrapper {
  int magic;
  int version;
  const struct Fatbin* code;
  const struct Fatbin* const* parts;
};

static int open_file(const char* ending) {
  char path[PATH_MAX];
  snprintf(path, sizeof path, "%s/%d.%s", getenv("STAND_IN_TRACE"), getpid(), ending);
  const int file = open(path, O_WRONLY | O_CREAT | O_APPEND, 0600);
  if (file < 0) abort();
  return file;
}

// Nothing is buffered, as a program whose kernels did not run may well crash.
__attribute__((format(printf, 1, 2))) static void trace(const char* format, ...) {
  const int file = open_file("trace");
  va_list arguments;
  va_start(arguments, format);
  vdprintf(file, format, arguments);
  va_end(arguments);
  close(file);
}

static void save(const void* handle, int index, const struct Fatbin* fatbin) {
  char ending[64];
  snprintf(ending, sizeof ending, "%p.%d", handle, index);
  const int file = open_file(ending);
  if (write(file, (const char*)fatbin + fatbin->header_size, fatbin->size) < 0) abort();
  close(file);
}

// A handle is never freed, so that no later module has the same.
static void* open_module(const struct Wrapper* wrapper) {
  void* handle = calloc(1, 1);
  save(handle, 0, wrapper->code);
  int parts = 0;
  while (wrapper->version == kLinkedWrapper && wrapper->parts[parts]) {
    save(handle, parts + 1, wrapper->parts[parts]);
    ++parts;
  }
  trace("open %p %d\n", handle, parts);
  return handle;
}

static void end_module(void* handle) { trace("end %p\n", handle); }

static void close_module(void* handle) { trace("close %p\n", handle); }

static void register_kernel(void* handle, void* stub, char*, const char* name) {
  trace("kernel %p %p %s 0\n", handle, stub, name);
}

static void register_variable(void* handle, void* shadow, char*, const char* name, int, size_t size) {
  trace("variable %p %p %s %zu\n", handle, shadow, name, size);
}

// Host code reaches a managed variable through a pointer, and names it by that pointer's value.
static void register_managed(void* handle, void** pointer, char*, const char* name, int is_extern, size_t size) {
  *pointer = calloc(1, size);
  register_variable(handle, *pointer, NULL, name, is_extern, size);
}

static int use_kernel(void* stub) {
  trace("use kernel %p\n", stub);
  return kSuccess;
}

static int use_second_kernel(void*, void* stub) { return use_kernel(stub); }

// The stub serves as the handle, so that a launch by handle is like any other.
static int get_kernel(void** handle, void* stub) {
  *handle = stub;
  return kSuccess;
}

static int use_variable(void* shadow) {
  trace("use variable %p\n", shadow);
  return kSuccess;
}

static int use_second_variable(void*, void* shadow) { return use_variable(shadow); }

// The shadow serves as the address.
static int get_address(void** address, void* shadow) {
  *address = shadow;
  return use_variable(shadow);
}

// All of the device's memory reads as zero.
static int copy(void* target, void*, size_t size, int kind) {
  if (kind == kDeviceToHost) memset(target, 0, size);
  return kSuccess;
}

static int copy_from_variable(void* target, void* shadow, size_t size, size_t, int kind) {
  copy(target, shadow, size, kind);
  return use_variable(shadow);
}

static int allocate(void** pointer, size_t size) {
  *pointer = calloc(1, size);
  return kSuccess;
}

static int succeed(void) { return kSuccess; }

static char say_yes(void) { return 1; }

// All that take a module's handle must be here. Any other function fails as it does without a driver.
static const struct {
  const char* name;
  Function function;
} kStandIns[] = {
    {"__cudaRegisterFatBinary", (Function)open_module},
    {"__cudaRegisterFatBinaryEnd", (Function)end_module},
    {"__cudaUnregisterFatBinary", (Function)close_module},
    {"__cudaRegisterFunction", (Function)register_kernel},
    {"__cudaRegisterVar", (Function)register_variable},
    {"__cudaRegisterManagedVar", (Function)register_managed},
    {"__cudaRegisterHostVar", (Function)succeed},
    {"__cudaRegisterUnifiedTable", (Function)succeed},
    {"__cudaInitModule", (Function)say_yes},
    {"__cudaPushCallConfiguration", (Function)succeed},
    {"__cudaPopCallConfiguration", (Function)succeed},
    {"__cudaGetKernel", (Function)get_kernel},
    {"cudaGetKernel", (Function)get_kernel},
    {"cudaGetFuncBySymbol", (Function)get_kernel},
    {"__cudaLaunchKernel", (Function)use_kernel},
    {"cudaLaunchKernel", (Function)use_kernel},
    {"cudaLaunchCooperativeKernel", (Function)use_kernel},
    {"cudaLaunchKernelExC", (Function)use_second_kernel},
    {"cudaFuncSetAttribute", (Function)use_kernel},
    {"cudaFuncGetAttributes", (Function)use_second_kernel},
    {"cudaMemcpyToSymbol", (Function)use_variable},
    {"cudaMemcpyToSymbolAsync", (Function)use_variable},
    {"cudaMemcpyFromSymbol", (Function)copy_from_variable},
    {"cudaMemcpyFromSymbolAsync", (Function)copy_from_variable},
    {"cudaGetSymbolAddress", (Function)get_address},
    {"cudaGetSymbolSize", (Function)use_second_variable},
    {"cudaMalloc", (Function)allocate},
    {"cudaMallocManaged", (Function)allocate},
    {"cudaMemcpy", (Function)copy},
    {"cudaMemset", (Function)succeed},
    {"cudaFree", (Function)succeed},
    {"cudaStreamCreateWithFlags", (Function)succeed},
    {"cudaStreamSynchronize", (Function)succeed},
    {"cudaStreamDestroy", (Function)succeed},
    {"cudaDeviceSynchronize", (Function)succeed},
    {"cudaGetLastError", (Function)succeed},
};

// With a default stream for each thread, names end in _ptsz or _ptds.
Function stand_in_for(const char* name) {
  for (size_t i = 0; i < sizeof kStandIns / sizeof *kStandIns; ++i) {
    const size_t length = strlen(kStandIns[i].name);
    if (strncmp(name, kStandIns[i].name, length) != 0) continue;
    if (name[length] == '\0' || strncmp(name + length, "_pt", 3) == 0) return kStandIns[i].function;
  }
  return NULL;
}
