// What the code in this folder needs of the CUDA runtime.
//
// That code is C, which a link compiles into the user's program or library. It includes no other headers, so it
// compiles in a few milliseconds, for any target, and with no toolkit at hand.
#pragma once

#define HIDDEN __attribute__((visibility("hidden")))
typedef __SIZE_TYPE__ size;

enum { kSuccess = 0 };
enum { kHostToHost, kHostToDevice, kDeviceToHost, kDeviceToDevice, kInferredDirection, kNoDirection = 99 };
enum { kRelaxedCapture = 2 };
enum { kNonBlockingStream = 1 };
enum { kLastDefaultStream = 2 };  // Null, cudaStreamLegacy and cudaStreamPerThread.

// nvcc's stubs call these.
typedef void register_variable(void** module, void* shadow, const char* unused, const char* name, int is_extern,
                               size bytes, int is_constant, int is_global);
register_variable __cudaRegisterVar, __cudaRegisterManagedVar;
char __cudaInitModule(void** module);

int cudaFree(void* address);
int cudaGetLastError(void);
int cudaPeekAtLastError(void);
const char* cudaGetErrorString(int status);
int cudaGetSymbolAddress(void** address, const void* shadow);
int cudaStreamCreateWithFlags(void** stream, unsigned flags);
int cudaStreamDestroy(void* stream);
int cudaStreamSynchronize(void* stream);
int cudaThreadExchangeStreamCaptureMode(int* mode);

typedef int copy_now(void* target, const void* source, size bytes, int direction);
typedef int copy_in_stream(void* target, const void* source, size bytes, int direction, void* stream);
copy_now cudaMemcpy, cudaMemcpy_ptds;
copy_in_stream cudaMemcpyAsync, cudaMemcpyAsync_ptsz;

int cudaGraphAddMemcpyNode1D(void* node, void* graph, void* dependencies, size count, void* target, const void* source,
                             size bytes, int direction);
int cudaGraphMemcpyNodeSetParams1D(void* node, void* target, const void* source, size bytes, int direction);
int cudaGraphExecMemcpyNodeSetParams1D(void* graph, void* node, void* target, const void* source, size bytes,
                                       int direction);
