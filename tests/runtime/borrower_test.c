// The code in src/runtime that lends and borrows variables, over a runtime and a driver that are made up here.
//
// Each context has its own memory: an array with a place for each variable, and one for the table.
#include "borrowed_symbols.h"
#include "lender.h"

void exit(int status);
#define REQUIRE(condition) ((condition) ? (void)0 : (dprintf(2, "line %d: %s\n", __LINE__, #condition), exit(1)))

enum { kInvalidValue = 1, kInvalidSymbol = 13, kInvalidDirection = 21, kNoKernelImage = 209, kContexts = 4 };

struct context {
  unsigned long long id;
  int variable;
  void* table[1];
  int fills;
};

static struct context contexts[kContexts] = {{.id = 7}, {.id = 8}, {.id = 7 + kRememberedContexts}};
static struct context *current = contexts, *pushed_over;
static int last_error, capture_mode, library_has_code = 1, open_streams;
static void* launched_with;  // What the last kernel found in its table.
static char table_shadow, library_shadow, own_shadow, other_symbol;

static int fail_with(int status) { return last_error = status; }

// The driver. A stream is its context.
static int get_context(void* stream, void** context) { return *context = stream, kSuccess; }
static int push_context(void* context) { return pushed_over = current, current = context, kSuccess; }
static int pop_context(void** context) { return *context = current, current = pushed_over, kSuccess; }
static int get_id(void* context, unsigned long long* id) {
  return *id = (context ? (struct context*)context : current)->id, kSuccess;
}

void* dlopen(const char* name, int flags) { return (void)flags, (void*)name; }

void* dlsym(void* library, const char* name) {
  (void)library;
  if (!__builtin_strcmp(name, "cuStreamGetCtx")) return get_context;
  if (!__builtin_strcmp(name, "cuCtxPushCurrent_v2")) return push_context;
  return __builtin_strcmp(name, "cuCtxPopCurrent_v2") ? (void*)get_id : (void*)pop_context;
}

// The runtime.
int cudaFree(void* address) { return address ? kInvalidValue : kSuccess; }
int cudaPeekAtLastError(void) { return last_error; }
int cudaGetLastError(void) { return __atomic_exchange_n(&last_error, kSuccess, __ATOMIC_RELAXED); }
const char* cudaGetErrorString(int status) { return status == kNoKernelImage ? "no kernel image" : "another error"; }
int cudaStreamCreateWithFlags(void** stream, unsigned flags) {
  return *stream = current, ++open_streams, flags != kNonBlockingStream;
}
int cudaStreamDestroy(void* stream) { return --open_streams, stream != current; }
int cudaStreamSynchronize(void* stream) { return stream != current; }
int cudaThreadExchangeStreamCaptureMode(int* mode) {
  return *mode = __atomic_exchange_n(&capture_mode, *mode, __ATOMIC_RELAXED), kSuccess;
}
char __cudaInitModule(void** module) { return module != 0; }

int cudaGetSymbolAddress(void** address, const void* shadow) {
  REQUIRE(capture_mode == kRelaxedCapture && shadow == &library_shadow);
  *address = &current->variable;
  return library_has_code ? kSuccess : fail_with(kNoKernelImage);
}

int cudaMemcpy(void* target, const void* source, size bytes, int direction) {
  if (direction > kInferredDirection) return fail_with(kInvalidDirection);
  if (!target || !source) return fail_with(kInvalidValue);
  __builtin_memcpy(target, source, bytes);
  return kSuccess;
}

int __real_cudaMemcpyToSymbolAsync(void* shadow, const void* source, size bytes, size offset, int direction,
                                   void* stream) {
  REQUIRE(shadow == &table_shadow && offset == 0 && stream == current && capture_mode == kRelaxedCapture);
  ++current->fills;
  return cudaMemcpy(current->table, source, bytes, direction);
}

int __real_cudaMemcpyToSymbol(void* shadow, const void* source, size bytes, size offset, int direction) {
  return (void)shadow, (void)source, (void)bytes, (void)offset, (void)direction, fail_with(kInvalidSymbol);
}

int __real_cudaLaunchKernel(void* kernel, struct dim3 grid, struct dim3 block, void* arguments, size bytes,
                            void* stream) {
  REQUIRE(kernel == &other_symbol && grid.z == 3 && block.x == 4 && !arguments && bytes == 5);
  launched_with = (stream ? (struct context*)stream : current)->table[0];
  return kSuccess;
}

// What a library's glue and a borrower's define.
static int registrations;
void __cudaRegisterVar(void** module, void* shadow, const char* unused, const char* name, int is_extern, size bytes,
                       int is_constant, int is_global) {
  (void)module, (void)shadow, (void)unused, (void)name, (void)is_extern, (void)bytes, (void)is_constant,
      (void)is_global;
  ++registrations;
}

static struct shadow lent;
static const struct watched library_names[] = {{"total", &lent}};
WATCH(_of_library, , library_names)
static const struct stamp first_stamp = {find_own_variable, &lent};
static const struct stamp passed_on_stamp = {find_passed_on_variable, &first_stamp};

static struct shadow borrowed = {.stamp = &passed_on_stamp, .bytes = sizeof(int)};
static const struct watched borrower_names[] = {{"total", &borrowed}};
WATCH(_of_borrower, , borrower_names)
static const struct stamp* const stamps[] = {&passed_on_stamp};
static const char* const names[] = {"total"};
const struct table autordc_tables[] = {{&table_shadow, 1, stamps, names}, {0}};
struct shadow* const autordc_borrowed_shadows[] = {&borrowed, 0};

static void* launch(void* stream) {
  REQUIRE(__wrap_cudaLaunchKernel(&other_symbol, (struct dim3){1, 2, 3}, (struct dim3){4, 1, 1}, 0, 5, stream) ==
          kSuccess);
  REQUIRE(current == contexts && capture_mode == 0 && open_streams == 0);
  return launched_with;
}

static void only_the_library_registers_the_variable(void) {
  __cudaRegisterVar_of_library(0, &library_shadow, "", "total", 0, sizeof(int), 0, 0);
  __cudaRegisterVar_of_borrower(0, &own_shadow, "", "total", 0, sizeof(int), 0, 0);
  REQUIRE(registrations == 1);
  __cudaRegisterVar_of_borrower(0, &other_symbol, "", "other", 0, sizeof(int), 0, 0);
  REQUIRE(registrations == 2);
}

static void a_failure_leaves_the_table_empty_and_is_tried_again(void) {
  library_has_code = 0;
  REQUIRE(launch(0) == 0 && launch(0) == 0 && last_error == kSuccess);
  library_has_code = 1;
}

static void each_context_is_filled_once(void) {
  last_error = kInvalidSymbol;
  for (int turn = 0; turn < 3; ++turn) {
    REQUIRE(launch(0) == &contexts[0].variable);
    REQUIRE(launch(&contexts[1]) == &contexts[1].variable);
  }
  REQUIRE(contexts[0].fills == 1 && contexts[1].fills == 1);
  REQUIRE(cudaGetLastError() == kInvalidSymbol);
}

static void a_context_that_is_reset_or_shares_a_place_is_filled(void) {
  contexts[0] = (struct context){.id = 9};
  REQUIRE(launch(0) == &contexts[0].variable);
  REQUIRE(launch(&contexts[2]) == &contexts[2].variable);
}

static void copies_reach_the_library_and_keep_their_errors(void) {
  const int value = 42;
  REQUIRE(__wrap_cudaMemcpyToSymbol(&own_shadow, &value, sizeof value, 0, kHostToDevice) == kSuccess);
  REQUIRE(current->variable == value);
  REQUIRE(__wrap_cudaMemcpyToSymbol(&own_shadow, &value, sizeof value, 1, kHostToDevice) == kInvalidValue);
  REQUIRE(__wrap_cudaMemcpyToSymbol(&own_shadow, &value, 2, (size)-1, kHostToDevice) == kInvalidValue);
  REQUIRE(__wrap_cudaMemcpyToSymbol(&own_shadow, &value, sizeof value, 0, kDeviceToHost) == kInvalidDirection);
  REQUIRE(__wrap_cudaMemcpyToSymbol(&other_symbol, &value, sizeof value, 0, kHostToDevice) == kInvalidSymbol);

  size bytes = 0;
  REQUIRE(__wrap_cudaGetSymbolSize(&bytes, &own_shadow) == kSuccess && bytes == sizeof value);
}

int main(void) {
  only_the_library_registers_the_variable();
  a_failure_leaves_the_table_empty_and_is_tried_again();
  each_context_is_filled_once();
  a_context_that_is_reset_or_shares_a_place_is_filled();
  copies_reach_the_library_and_keep_their_errors();
}
