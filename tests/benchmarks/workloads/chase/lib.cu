#include "lib.cuh"
__device__ float polynomial(const float* coefficients, float x) {
  float y = 0;
#pragma unroll
  for (int i = 0; i < 140; ++i) y = y * x + coefficients[i * 32];
  return y;
}
