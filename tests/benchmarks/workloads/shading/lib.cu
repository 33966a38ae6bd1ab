#include "lib.cuh"
__device__ Colour Colour::operator+(const Colour& o) const { return {r + o.r, g + o.g, b + o.b}; }
__device__ Colour Colour::operator*(float f) const { return {r * f, g * f, b * f}; }
struct Lamp : Light {
  float at;
  __device__ explicit Lamp(float place) : at(place) {}
  __device__ Colour shine(float x, float y) const override {
    return Colour{1, 0.8f, 0.6f} * rsqrtf(1 + (x - at) * (x - at) + y * y);
  }
};
struct Sky : Light {
  __device__ Colour shine(float, float y) const override { return Colour{0.1f, 0.2f, 0.4f} * y + Colour{0.1f, 0, 0}; }
};
__device__ Light* make_light(int index) { return index % 4 == 0 ? static_cast<Light*>(new Sky) : new Lamp(index); }
