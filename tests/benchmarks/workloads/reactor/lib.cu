#include "lib.cuh"
static __device__ float flat(float x) { return 0.5f * x; }
static __device__ float peaked(float x) { return x * (1 - x); }
__device__ Profile profiles[] = {flat, peaked};
__device__ Profile choose_profile(int kind) { return profiles[kind]; }
__noinline__ __device__ float limiter(float value, float rate) { return value * rate / (1 + value * value); }
