#pragma once
using Profile = float (*)(float);
__device__ Profile choose_profile(int kind);
__device__ float limiter(float value, float rate);
