#include "lib.cuh"
__device__ bool Group::meet(const Ray& ray, Span span, Contact& nearest) const {
  Contact next;
  bool has_met = false;
  for (unsigned i = 0; i < count; ++i) {
    if (!members[i]->meet(ray, span, next)) continue;
    has_met = true;
    span.high = next.distance;
    nearest = next;
  }
  return has_met;
}
