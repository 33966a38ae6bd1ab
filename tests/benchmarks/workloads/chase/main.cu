// A kernel that waits for memory, and so needs many threads at once. Inlining a function into a loop that seldom runs
// hoists all its loads, and the registers for those leave room for few threads.
#include "../timing.cuh"
#include "lib.cuh"

constexpr unsigned kThreads = 1 << 21, kCells = 1 << 22;

__global__ void walk(const float* __restrict__ cells, float* __restrict__ out, int steps) {
  unsigned thread = blockIdx.x * blockDim.x + threadIdx.x, row = thread / 32;
  float x = 0;
  for (int step = 0; step < steps; ++step) {
    x = cells[row % (kCells / 32) * 32 + thread % 32];
    row = row * 1664525u + 1013904223u + (x > 2);
  }
  for (int round = 0; thread < 32 && round < steps; ++round) x = polynomial(cells + thread, x) / 200;
  out[thread] = x;
}

int main() {
  const float* cells = device_noise(kCells);
  float* out = device_noise(kThreads);
  report([&] { walk<<<kThreads / 256, 256>>>(cells, out, 128); }, out, kThreads);
}
