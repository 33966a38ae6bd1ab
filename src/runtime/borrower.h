// Lets a program's kernels and host code reach the variables of shared libraries.
//
// Kernels read a variable's address from a table in their module. An address holds in one context, and starting a
// program must not start CUDA, so the tables are filled at the first launch in each context. For that, the link passes
// --wrap for each function of which this file defines a __wrap_ form.
#pragma once

#include "shadows.h"

struct table {
  void* shadow;
  size count;
  const struct stamp* const* stamps;
  const char* const* names;
};

// The link defines these. Each ends with an empty item.
extern HIDDEN const struct table autordc_tables[];
extern HIDDEN struct shadow* const autordc_borrowed_shadows[];

void* dlopen(const char* name, int flags);
void* dlsym(void* library, const char* name);
int dprintf(int descriptor, const char* format, ...);

// GNU ld also wraps the names that a program's libraries leave undefined, and refuses a hidden symbol for those.
#ifdef IN_SHARED_LIBRARY
#define WRAPPER_VISIBILITY HIDDEN
#else
#define WRAPPER_VISIBILITY
#endif

// The runtime may be too old or too new to have one, and then nothing calls it.
#define WRAPPER(result, function, parameters)                \
  __attribute__((weak)) result __real_##function parameters; \
  WRAPPER_VISIBILITY result __wrap_##function parameters

int __real_cudaMemcpyToSymbolAsync(void*, const void*, size, size, int, void*);

enum { kRememberedContexts = 256 };

// The runtime tells nothing of contexts, and the program need not link the driver. A launch leaves little in the
// processor's caches, so all that the next one reads here stands together.
static struct driver {
  int (*get_context)(void* stream, void** context);
  int (*get_id)(void* context, unsigned long long* id);

  // The contexts whose tables are filled, each in the place that its number gives. Filling again writes the same bytes,
  // so threads need no lock, and two contexts may share a place.
  unsigned long long filled[kRememberedContexts];

  int (*push_context)(void* context);
  int (*pop_context)(void** context);
} driver __attribute__((aligned(64)));

__attribute__((cold, noinline)) static int load_driver(void) {
  enum { kBindNow = 2 };
  void* library = dlopen("libcuda.so.1", kBindNow);
  if (!library) return 0;

  __atomic_store_n(&driver.get_context, dlsym(library, "cuStreamGetCtx"), __ATOMIC_RELAXED);
  __atomic_store_n(&driver.push_context, dlsym(library, "cuCtxPushCurrent_v2"), __ATOMIC_RELAXED);
  __atomic_store_n(&driver.pop_context, dlsym(library, "cuCtxPopCurrent_v2"), __ATOMIC_RELAXED);
  __atomic_store_n(&driver.get_id, dlsym(library, "cuCtxGetId"), __ATOMIC_RELEASE);
  return driver.get_id != 0;
}

static int has_driver(void) { return __atomic_load_n(&driver.get_id, __ATOMIC_ACQUIRE) || load_driver(); }

// Null stands for the current one.
static void* context_of(void* stream) {
  void* context = 0;
  if ((size)stream > kLastDefaultStream && has_driver()) driver.get_context(stream, &context);
  return context;
}

// It is never used again, even after a reset. 0 if there is no context yet.
static unsigned long long number_of_context(void* stream) {
  unsigned long long id = 0;
  return has_driver() && driver.get_id(context_of(stream), &id) == kSuccess ? id + 1 : 0;
}

// What the calling thread had before our own calls of the runtime.
struct thread_state {
  int last_error;
  int capture_mode;
  int has_pushed_context;
};

// Makes the stream's context current, and starts it. Any thread may be capturing, which forbids most calls unless the
// mode is relaxed.
static int enter_context(void* stream, struct thread_state* state) {
  state->last_error = cudaPeekAtLastError();
  void* context = context_of(stream);
  state->has_pushed_context = context && driver.push_context(context) == kSuccess;
  state->capture_mode = kRelaxedCapture;
  cudaThreadExchangeStreamCaptureMode(&state->capture_mode);
  return cudaFree(0);
}

static void leave_context(struct thread_state* state) {
  void* context;
  cudaThreadExchangeStreamCaptureMode(&state->capture_mode);
  if (state->has_pushed_context) driver.pop_context(&context);
  if (state->last_error == kSuccess) cudaGetLastError();
}

// Host code reaches a managed variable through a pointer, which the runtime sets only for its own.
static int has_set_managed_pointers;

static void set_managed_pointers(void) {
  for (struct shadow* const* item = autordc_borrowed_shadows; *item; ++item) {
    const struct shadow* shadow = *item;
    void* address = 0;
    if (!shadow->is_managed || shadow->stamp->find(shadow->stamp->argument, &address) != kSuccess) continue;
    __atomic_store_n((void**)shadow->address, address, __ATOMIC_RELAXED);
    __atomic_store_n(&has_set_managed_pointers, 1, __ATOMIC_RELAXED);
  }
}

static void report_once(const char* name, int status) {
  enum { kStandardError = 2 };
  static int has_reported;
  if (__atomic_exchange_n(&has_reported, 1, __ATOMIC_RELAXED)) return;
  dprintf(kStandardError, "autordc: kernels cannot reach %s in its shared library: %s\n", name,
          cudaGetErrorString(status));
}

// A table is filled whole or not at all, and a kernel that finds it empty traps. The copy has a stream of its own, so
// it waits for no other work, and joins no capture.
static int fill_table(const struct table* table) {
  void* addresses[table->count];
  for (size slot = 0; slot < table->count; ++slot) {
    const struct stamp* stamp = table->stamps[slot];
    const int status = stamp->find(stamp->argument, &addresses[slot]);
    if (status == kSuccess) continue;
    report_once(table->names[slot], status);
    return status;
  }

  void* stream;
  int status = cudaStreamCreateWithFlags(&stream, kNonBlockingStream);
  if (status != kSuccess) return status;
  status = __real_cudaMemcpyToSymbolAsync(table->shadow, addresses, sizeof addresses, 0, kHostToDevice, stream);
  if (status == kSuccess) status = cudaStreamSynchronize(stream);
  cudaStreamDestroy(stream);
  return status;
}

// If there is no context to be had, the launch itself says so.
__attribute__((cold, noinline)) static void fill_tables(void* stream) {
  struct thread_state state;
  if (enter_context(stream, &state) == kSuccess) {
    int is_filled = 1;
    for (const struct table* table = autordc_tables; table->shadow; ++table) is_filled &= fill_table(table) == kSuccess;
    set_managed_pointers();

    const unsigned long long number = number_of_context(0);
    if (is_filled) __atomic_store_n(&driver.filled[number % kRememberedContexts], number, __ATOMIC_RELEASE);
  }
  leave_context(&state);
}

static void prepare_launch(void* stream) {
  const unsigned long long number = number_of_context(stream);
  if (!number || __atomic_load_n(&driver.filled[number % kRememberedContexts], __ATOMIC_ACQUIRE) != number)
    fill_tables(stream);
}

// The functions that launch a kernel, or hand one out.

struct dim3 {
  unsigned x, y, z;
};

struct launch_config {
  struct dim3 grid, block;
  size shared_bytes;
  void* stream;
};

#define WRAP_LAUNCH(function)                                                                               \
  WRAPPER(int, function,                                                                                    \
          (void* kernel, struct dim3 grid, struct dim3 block, void* arguments, size bytes, void* stream)) { \
    prepare_launch(stream);                                                                                 \
    return __real_##function(kernel, grid, block, arguments, bytes, stream);                                \
  }

#define WRAP_CONFIGURED_LAUNCH(function)                                                        \
  WRAPPER(int, function, (const struct launch_config* config, void* kernel, void* arguments)) { \
    prepare_launch(config ? config->stream : 0);                                                \
    return __real_##function(config, kernel, arguments);                                        \
  }

// These have at most six parameters, each of which goes in an integer register.
#define WRAP_IN_CURRENT_CONTEXT(function)                                                                    \
  WRAPPER(int, function, (void* first, void* second, void* third, void* fourth, void* fifth, void* sixth)) { \
    prepare_launch(0);                                                                                       \
    return __real_##function(first, second, third, fourth, fifth, sixth);                                    \
  }

// clang-format off
WRAP_LAUNCH(__cudaLaunchKernel)
WRAP_LAUNCH(__cudaLaunchKernel_ptsz)
WRAP_LAUNCH(cudaLaunchKernel)
WRAP_LAUNCH(cudaLaunchKernel_ptsz)
WRAP_LAUNCH(cudaLaunchCooperativeKernel)
WRAP_LAUNCH(cudaLaunchCooperativeKernel_ptsz)
WRAP_CONFIGURED_LAUNCH(cudaLaunchKernelExC)
WRAP_CONFIGURED_LAUNCH(cudaLaunchKernelExC_ptsz)
WRAP_IN_CURRENT_CONTEXT(cudaGetFuncBySymbol)
WRAP_IN_CURRENT_CONTEXT(cudaGetKernel)
WRAP_IN_CURRENT_CONTEXT(cudaGraphAddKernelNode)
WRAP_IN_CURRENT_CONTEXT(cudaGraphAddNode)
WRAP_IN_CURRENT_CONTEXT(cudaGraphAddNode_v2)
WRAP_IN_CURRENT_CONTEXT(cudaGraphKernelNodeSetParams)
WRAP_IN_CURRENT_CONTEXT(cudaGraphNodeSetParams)
WRAP_IN_CURRENT_CONTEXT(cudaGraphExecKernelNodeSetParams)
WRAP_IN_CURRENT_CONTEXT(cudaGraphExecNodeSetParams)
// clang-format on

// Host code calls this before it first uses a managed variable.
WRAPPER(char, __cudaInitModule, (void** module)) {
  const char has_started = __real___cudaInitModule(module);
  struct thread_state state;
  if (enter_context(0, &state) == kSuccess) set_managed_pointers();
  leave_context(&state);
  return has_started;
}

// It does so only once, so after a reset the pointers are set at once.
WRAPPER(int, cudaDeviceReset, (void)) {
  const int status = __real_cudaDeviceReset();
  if (__atomic_load_n(&has_set_managed_pointers, __ATOMIC_RELAXED)) fill_tables(0);
  return status;
}
