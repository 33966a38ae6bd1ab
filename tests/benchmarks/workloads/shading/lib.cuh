#pragma once
struct Colour {
  float r, g, b;
  __device__ Colour operator+(const Colour& other) const;
  __device__ Colour operator*(float factor) const;
};
struct Light {
  __device__ virtual Colour shine(float x, float y) const = 0;
};
__device__ Light* make_light(int index);
