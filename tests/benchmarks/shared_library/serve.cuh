// Takes each measurement that a line of input names, and prints "<time> <checksum>". So two programs can take turns.
#pragma once
#include <functional>
#include <iostream>
#include <map>
#include <string>

#include "../workloads/timing.cuh"

constexpr unsigned kBlocks = 4096;
constexpr unsigned kThreads = 256;

struct Result {
  double time;
  unsigned checksum;
};

using Measurements = std::map<std::string, std::function<Result()>>;

inline void serve(const Measurements& measurements) {
  std::cout << "ready" << std::endl;
  for (std::string name; std::getline(std::cin, name);) {
    const Result result = measurements.at(name)();
    std::cout << result.time << ' ' << result.checksum << std::endl;
  }
}

static __device__ unsigned thread_number() { return blockIdx.x * blockDim.x + threadIdx.x; }

// In ms. Each thread of the kernel leaves one word in its first argument.
template <class... Arguments>
Result time_kernel(void (*kernel)(unsigned*, Arguments...), Arguments... arguments) {
  std::vector<unsigned> words(kBlocks * kThreads);
  unsigned* out;
  cudaEvent_t start, stop;
  check(cudaMalloc(&out, words.size() * sizeof *out));
  check(cudaEventCreate(&start));
  check(cudaEventCreate(&stop));

  // The first launch takes the GPU over from the other program, and hides the host's time for the second.
  kernel<<<kBlocks, kThreads>>>(out, arguments...);
  check(cudaEventRecord(start));
  kernel<<<kBlocks, kThreads>>>(out, arguments...);
  check(cudaGetLastError());
  check(cudaEventRecord(stop));
  check(cudaMemcpy(words.data(), out, words.size() * sizeof *out, cudaMemcpyDeviceToHost));

  float ms;
  check(cudaEventElapsedTime(&ms, start, stop));
  check(cudaEventDestroy(start));
  check(cudaEventDestroy(stop));
  check(cudaFree(out));
  unsigned checksum = 0;
  for (unsigned word : words) checksum = checksum * 31 + word;
  return {ms, checksum};
}
