// Host code only: the forces on a cube of bodies, as a histogram.
#include <cstdio>
#include <cstdlib>

#include "forces.cuh"
#include "histogram.cuh"

static void check(cudaError_t status) {
  if (status == cudaSuccess) return;
  std::fprintf(stderr, "CUDA: %s\n", cudaGetErrorString(status));
  std::exit(1);
}

template <typename T>
static T* allocate(int count) {
  T* items = nullptr;
  check(cudaMallocManaged(&items, count * sizeof(T)));
  for (int i = 0; i < count; ++i) items[i] = {};
  return items;
}

int main() {
  constexpr int kSide = 16;
  constexpr int kCount = kSide * kSide * kSide;
  constexpr float kWidth = 8;
  Vec3* bodies = allocate<Vec3>(kCount);
  float* strengths = allocate<float>(kCount);
  int* bins = allocate<int>(kBins);
  for (int i = 0; i < kCount; ++i) bodies[i] = {float(i % kSide), float(i / kSide % kSide), float(i / kSide / kSide)};

  compute_forces(bodies, kCount, strengths);
  add_to_histogram(strengths, kCount, kWidth, bins);
  check(cudaGetLastError());
  check(cudaDeviceSynchronize());

  for (int bin = 0; bin < kBins; ++bin) std::printf("force from %2.0f: %4d bodies\n", bin * kWidth, bins[bin]);
}
