// A cipher derives its round keys as it goes. Inlined into a loop, it has them all hoisted, and most of them spilled.
#include "../timing.cuh"
#include "lib.cuh"

constexpr int kThreads = 1 << 19;

__global__ void hash(float* out, int blocks) {
  unsigned thread = blockIdx.x * blockDim.x + threadIdx.x, state = 0;
  for (int block = 0; block < blocks; ++block) state = scramble(state + block, thread);
  out[thread] = state % 1000;
}

int main() {
  float* out = device_noise(kThreads);
  report([&] { hash<<<kThreads / 256, 256>>>(out, 16); }, out, kThreads);
}
