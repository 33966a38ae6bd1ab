#pragma once
__device__ unsigned scramble(unsigned state, unsigned key);
