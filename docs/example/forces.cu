// Calls the device functions of vec3.cu, which plain nvcc rejects.
#include "forces.cuh"

__global__ void forces_kernel(const Vec3* bodies, int count, float* strengths) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= count) return;
  Vec3 force{0, 0, 0};
  for (int j = 0; j < count; ++j) {
    const Vec3 offset = bodies[j] - bodies[i];
    const float inverse = rsqrtf(dot(offset, offset) + 0.01f);
    force = force + offset * (inverse * inverse * inverse);
  }
  strengths[i] = sqrtf(dot(force, force));
}

void compute_forces(const Vec3* bodies, int count, float* strengths) {
  forces_kernel<<<(count + 127) / 128, 128>>>(bodies, count, strengths);
}
