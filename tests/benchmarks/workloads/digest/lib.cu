#include "lib.cuh"
__device__ unsigned scramble(unsigned state, unsigned key) {
#pragma unroll
  for (int round = 0; round < 640; ++round) {
    key = (key << 5 | key >> 27) * 0x9E3779B1u + round;
    state = (state ^ key) * 0x85EBCA6Bu;
  }
  return state ^ state >> 15;
}
