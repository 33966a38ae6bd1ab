// What `autordc tune` asks of libcuda.so.1. Each GPU after the first is of a later generation.
#include <stdlib.h>

enum { kNoDevice = 100, kMajorVersion = 75 };

static int gpu_count(void) { return getenv("GPUS") ? atoi(getenv("GPUS")) : 1; }

int cuInit(unsigned flags) { return gpu_count() > 0 ? 0 : kNoDevice; }

int cuDeviceGetCount(int* count) {
  *count = gpu_count();
  return 0;
}

int cuDeviceGet(int* device, int ordinal) {
  *device = ordinal;
  return 0;
}

int cuDeviceGetAttribute(int* value, int attribute, int device) {
  *value = attribute == kMajorVersion ? 9 + device : 0;
  return 0;
}
