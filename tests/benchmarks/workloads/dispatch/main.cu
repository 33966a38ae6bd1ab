// A hot call through a pointer with many possible targets, all equally likely. -DTARGETS=N sets how many, and with
// -DDIVERGENT the threads of a warp take different ones.
#include "../timing.cuh"
#include "lib.cuh"

__global__ void apply(const float* in, float* out, int length) {
  int item = blockIdx.x * blockDim.x + threadIdx.x;
#ifdef DIVERGENT
  unsigned first = item % 4;
#else
  unsigned first = blockIdx.x;
#endif
  float operand = in[item], value = 1;
  for (int step = 0; step < length; ++step) value = find_rule(first + step * 7)(value, operand);
  out[item] = value;
}

int main() {
  const int items = 1 << 21;
  float *in = device_noise(items), *out = device_noise(items);
  report([&] { apply<<<items / 256, 256>>>(in, out, 128); }, out, items);
}
