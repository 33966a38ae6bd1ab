#pragma once

#include "vec3.cuh"

// For each body, the strength of the pull of all the others.
void compute_forces(const Vec3* bodies, int count, float* strengths);
