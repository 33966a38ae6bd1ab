#include "lib.cuh"
static __device__ float add(float a, float b) { return a + b; }
static __device__ float scale(float a, float b) { return a * (1 + b); }
static __device__ float blend(float a, float b) { return 0.5f * (a + b); }
static __device__ float damp(float a, float b) { return a * rsqrtf(1 + b * b); }
__device__ Operation operations[] = {add, scale, blend, damp};
__device__ Operation decode(int opcode) { return operations[opcode % 4]; }
__device__ float keep_in_range(float value) { return fminf(value, 100); }
