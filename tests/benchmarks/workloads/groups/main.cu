// A group that is itself a shape calls its members in a hot loop. That call stays indirect behind a direct test, which
// is slow in whole-program code.
#include "../timing.cuh"
#include "lib.cuh"

constexpr int kBalls = 400, kSide = 768;

__global__ void build(Shape** all) {
  const Paint *matte = new Matte, *mirror = new Mirror;
  all[0] = new Ball({0, -1000, 0}, 1000, matte);
  for (int i = 1; i < kBalls; ++i) all[i] = new Ball({i % 20 - 10.f, 0.2f, i / 20 - 10.f}, 0.2f, i % 4 ? matte : mirror);
  all[kBalls] = new Group(all, kBalls);
}

__global__ void trace(Shape** world, float* picture) {
  unsigned pixel = blockIdx.x * blockDim.x + threadIdx.x, seed = pixel * 2654435761u;
  Ray ray{{0.3f, 2, 13}, {pixel % kSide * 0.5f / kSide - 0.25f, pixel / kSide * -0.3f / kSide, -1}};
  float light = 1;
  for (int depth = 0; depth < 8; ++depth) {
    Contact contact;
    if (!(*world)->meet(ray, {1e-2f, 1e30f}, contact) || !contact.paint->bounce(contact, ray, seed, light)) break;
  }
  picture[pixel] = light;
}

int main() {
  Shape** all;
  check(cudaMalloc(&all, (kBalls + 1) * sizeof(Shape*)));
  build<<<1, 1>>>(all);
  float* picture = device_noise(kSide * kSide);
  report([&] { trace<<<kSide * kSide / 64, 64>>>(all + kBalls, picture); }, picture, kSide * kSide);
}
