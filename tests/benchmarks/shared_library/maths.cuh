// A library with functions and variables, which it lends by default.
#pragma once

constexpr unsigned kArrayWords = 1 << 16;
constexpr unsigned kTableWords = 64;

extern __device__ unsigned array[kArrayWords];
extern __constant__ unsigned table[kTableWords];

__device__ unsigned mix(unsigned x);
__device__ void count();

void fill_variables();
unsigned read_counter();
