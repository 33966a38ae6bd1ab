// Two hot kernels in one island: one makes virtual calls, the other direct calls that are never inlined.
#include "../timing.cuh"
#include "lib.cuh"

constexpr int bands = 16;

__global__ void build(Filter** filters) { filters[threadIdx.x] = make_filter(threadIdx.x); }

__global__ void filter(Filter** filters, int count, const float* in, float* out) {
  int sample = blockIdx.x * blockDim.x + threadIdx.x;
  float value = in[sample];
  for (int i = 0; i < count; ++i) value = filters[i]->apply(value);
  out[sample] = value;
}

__global__ void couple(float* samples, int steps) {
  int sample = blockIdx.x * blockDim.x + threadIdx.x;
  float band[bands], total = 0;
  for (int b = 0; b < bands; ++b) band[b] = samples[sample] + 0.01f * b;
  for (int step = 0; step < steps; ++step)
#pragma unroll
    for (int b = 0; b < bands; ++b) band[b] += limiter(band[(b + 1) % bands], 0.01f) - 0.01f * band[b];
  for (int b = 0; b < bands; ++b) total += band[b];
  samples[sample] = total;
}

int main() {
  const int samples = 1 << 21, count = 256;
  Filter** filters;
  check(cudaMalloc(&filters, count * sizeof(Filter*)));
  build<<<1, count>>>(filters);
  float *in = device_noise(samples), *out = device_noise(samples);
  report(
      [&] {
        filter<<<samples / 256, 256>>>(filters, count, in, out);
        couple<<<samples / 256, 256>>>(out, 32);
      },
      out, samples);
}
