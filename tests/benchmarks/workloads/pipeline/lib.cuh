#pragma once
struct Filter {
  __device__ virtual float apply(float value) const = 0;
};
__device__ Filter* make_filter(int index);
__device__ float limiter(float value, float rate);
