#pragma once
__device__ float polynomial(const float* coefficients, float x);
