// An interpreter: a table of small functions in another file, called in the hot loop.
#include "../timing.cuh"
#include "lib.cuh"

__global__ void interpret(const float* in, float* out, int length) {
  int item = blockIdx.x * blockDim.x + threadIdx.x;
  float operand = in[item], value = 1;
  for (int step = 0; step < length; ++step) value = keep_in_range(decode(step * 7 + step / 3)(value, operand));
  out[item] = value;
}

int main() {
  const int items = 1 << 21;
  float *in = device_noise(items), *out = device_noise(items);
  report([&] { interpret<<<items / 256, 256>>>(in, out, 256); }, out, items);
}
