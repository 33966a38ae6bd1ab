#pragma once
using Operation = float (*)(float, float);
__device__ Operation decode(int opcode);
__device__ float keep_in_range(float value);
