// One call through a pointer for each thread, then a hot direct call that is never inlined.
#include "../timing.cuh"
#include "lib.cuh"

constexpr int species = 24;

__global__ void react(const float* start, float* end, int kind, int steps) {
  int cell = blockIdx.x * blockDim.x + threadIdx.x;
  float first = choose_profile(kind)(start[cell]), amount[species], total = 0;
  for (int s = 0; s < species; ++s) amount[s] = first + 0.01f * s;
  for (int step = 0; step < steps; ++step)
#pragma unroll
    for (int s = 0; s < species; ++s) amount[s] += limiter(amount[(s + 1) % species], 0.01f + 0.001f * s) - 0.01f * amount[s];
  for (int s = 0; s < species; ++s) total += amount[s];
  end[cell] = total;
}

int main() {
  const int cells = 1 << 20;
  float *start = device_noise(cells), *end = device_noise(cells);
  report([&] { react<<<cells / 256, 256>>>(start, end, 1, 64); }, end, cells);
}
