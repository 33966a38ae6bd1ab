// A library that makes objects for its user's kernels, which needs AUTORDC_SHARED=on.
#pragma once

constexpr unsigned kShapes = 4;

struct Shape {
  __device__ virtual unsigned grow(unsigned x) const = 0;
};

Shape** make_shapes();
