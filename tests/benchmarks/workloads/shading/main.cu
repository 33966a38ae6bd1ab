// A hot loop with both a virtual call and small direct calls into another file.
#include "../timing.cuh"
#include "lib.cuh"

__global__ void build(Light** lights) { lights[threadIdx.x] = make_light(threadIdx.x); }

__global__ void shade(Light** lights, int count, float* image) {
  int pixel = blockIdx.x * blockDim.x + threadIdx.x;
  Colour sum{0, 0, 0};
  for (int i = 0; i < count; ++i) sum = sum * 0.99f + lights[i]->shine(pixel % 2048 / 32.0f, pixel / 4194304.0f);
  image[pixel] = sum.r + sum.g + sum.b;
}

int main() {
  const int pixels = 1 << 22, count = 64;
  Light** lights;
  check(cudaMalloc(&lights, count * sizeof(Light*)));
  build<<<1, count>>>(lights);
  float* image = device_noise(pixels);
  report([&] { shade<<<pixels / 256, 256>>>(lights, count, image); }, image, pixels);
}
