// A bystander: its device code needs no other file, so it stays whole-program.
#include "histogram.cuh"

__global__ void histogram_kernel(const float* values, int count, float width, int* bins) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < count) atomicAdd(&bins[min(static_cast<int>(values[i] / width), kBins - 1)], 1);
}

void add_to_histogram(const float* values, int count, float width, int* bins) {
  histogram_kernel<<<(count + 127) / 128, 128>>>(values, count, width, bins);
}
