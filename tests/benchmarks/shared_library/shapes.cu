#include "../workloads/timing.cuh"
#include "shapes.cuh"

template <unsigned kSides>
struct Polygon : Shape {
  __device__ unsigned grow(unsigned x) const override { return x * kSides + 1; }
};

static __global__ void make(Shape** shapes) {
  shapes[0] = new Polygon<3>;
  shapes[1] = new Polygon<5>;
  shapes[2] = new Polygon<7>;
  shapes[3] = new Polygon<9>;
}

Shape** make_shapes() {
  Shape** shapes;
  check(cudaMalloc(&shapes, kShapes * sizeof *shapes));
  make<<<1, 1>>>(shapes);
  check(cudaGetLastError());
  return shapes;
}
