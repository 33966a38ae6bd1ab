#include "lib.cuh"
struct Gain : Filter {
  __device__ float apply(float value) const override { return 1.01f * value; }
};
struct Soften : Filter {
  __device__ float apply(float value) const override { return value * rsqrtf(1 + 0.1f * value * value); }
};
__device__ Filter* make_filter(int index) { return index % 3 == 0 ? static_cast<Filter*>(new Soften) : new Gain; }
__noinline__ __device__ float limiter(float value, float rate) { return value * rate / (1 + value * value); }
