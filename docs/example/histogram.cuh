#pragma once

constexpr int kBins = 6;

// Adds each value to one of kBins bins of this width. The last bin also takes all that lies beyond it.
void add_to_histogram(const float* values, int count, float width, int* bins);
