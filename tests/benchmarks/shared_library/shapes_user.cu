#include "serve.cuh"
#include "shapes.cuh"

static __global__ void virtual_calls(unsigned* out, Shape** shapes) {
  unsigned x = thread_number();
  for (unsigned i = 0; i < 1000; ++i) x = shapes[(blockIdx.x + i) % kShapes]->grow(x);
  out[thread_number()] = x;
}

int main() {
  Shape** shapes = make_shapes();
  serve({{"virtual calls", [=] { return time_kernel(virtual_calls, shapes); }}});
}
