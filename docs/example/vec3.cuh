#pragma once

struct Vec3 {
  float x, y, z;
};

// Declared here and defined in vec3.cu, as in any C++ program.
__device__ Vec3 operator+(Vec3 a, Vec3 b);
__device__ Vec3 operator-(Vec3 a, Vec3 b);
__device__ Vec3 operator*(Vec3 a, float factor);
__device__ float dot(Vec3 a, Vec3 b);
