// Virtual calls on groups of shapes that are shapes themselves, so one target can reach itself.
#include "../timing.cuh"
#include "lib.cuh"

__global__ void build(Shape** scene) { *scene = make_scene(128); }

__global__ void render(Shape** scene, float* depth, int side) {
  int pixel = blockIdx.x * blockDim.x + threadIdx.x;
  depth[pixel] = (*scene)->distance({{0, 0, 0}, {1.0f * (pixel % side) / side - 0.5f, 1.0f * (pixel / side) / side - 0.5f, 0.9f}});
}

int main() {
  const int side = 2048;
  Shape** scene;
  check(cudaMalloc(&scene, sizeof(Shape*)));
  build<<<1, 1>>>(scene);
  float* depth = device_noise(side * side);
  report([&] { render<<<side * side / 256, 256>>>(scene, depth, side); }, depth, side * side);
}
