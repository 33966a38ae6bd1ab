// What every generated file includes. Host helpers are static so that each binary asks its own copy of the runtime.
#pragma once
#include <cstdio>
#include <cstdlib>

// Plain rdc gives a kernel the registers of all that it might call, so the oracle cannot be held to the largest block.
#ifdef ORACLE
#define LARGEST_BLOCK 1
#else
#define LARGEST_BLOCK 1024
#endif

// A kernel leaves its result here, or a pointer for the next kernel.
struct Cell {
  unsigned value;
  void* pointer;
};

static inline void check(cudaError_t status, const char* what) {
  if (status == cudaSuccess) return;
  std::printf("%s: %s\n", what, cudaGetErrorString(status));
  std::fflush(stdout);
  std::_Exit(1);
}

static inline Cell* new_cell() {
  Cell* cell = nullptr;
  check(cudaMalloc(&cell, sizeof *cell), "cudaMalloc");
  check(cudaMemset(cell, 0, sizeof *cell), "cudaMemset");
  return cell;
}

// Waits for the device, so that no step overlaps the next.
static inline unsigned result(const Cell* cell, const char* step) {
  Cell copy;
  check(cudaGetLastError(), step);
  check(cudaDeviceSynchronize(), step);
  check(cudaMemcpy(&copy, cell, sizeof copy, cudaMemcpyDeviceToHost), step);
  return copy.value;
}

static inline void show(unsigned value, const char* step) {
  std::printf("%s %u\n", step, value);
  std::fflush(stdout);
}
