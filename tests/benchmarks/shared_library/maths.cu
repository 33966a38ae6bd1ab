#include "../workloads/timing.cuh"
#include "maths.cuh"

__device__ unsigned array[kArrayWords];
__constant__ unsigned table[kTableWords];
static __device__ unsigned counter;

__device__ unsigned mix(unsigned x) { return (x ^ (x >> 15)) * 2654435761u + 1; }
__device__ void count() { atomicAdd(&counter, 1); }

void fill_variables() {
  std::vector<unsigned> values(kArrayWords);
  unsigned state = 12345;
  for (unsigned& value : values) value = (state = state * 1664525u + 1013904223u) >> 8;
  check(cudaMemcpyToSymbol(array, values.data(), sizeof array));
  check(cudaMemcpyToSymbol(table, values.data(), sizeof table));
}

unsigned read_counter() {
  unsigned value;
  check(cudaMemcpyFromSymbol(&value, counter, sizeof value));
  return value;
}
