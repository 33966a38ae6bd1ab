#include <cuda.h>

#include <chrono>

#include "maths.cuh"
#include "serve.cuh"

static __global__ void functions(unsigned* out) {
  unsigned x = thread_number();
  for (unsigned i = 0; i < 8000; ++i) x = mix(x + i);
  out[thread_number()] = x;
}

static __global__ void array_and_counter(unsigned* out) {
  unsigned x = 0;
  for (unsigned i = 0; i < 2000; ++i) {
    x += array[(thread_number() + i * 1056) % kArrayWords];
    if (i % 256 == 0 && threadIdx.x == 0) count();
  }
  out[thread_number()] = x;
}

// A warp reads one word at a time, as constant memory likes, and too many of them to keep in registers.
static __global__ void constant_table(unsigned* out) {
  unsigned x = thread_number();
#pragma unroll 8
  for (unsigned i = 0; i < 8000; ++i) x = x * 3 + table[(blockIdx.x + i) % kTableWords];
  out[thread_number()] = x;
}

static __global__ void with_variable() { count(); }
static __global__ void without_variable() {}

template <class Work>
double microseconds(Work work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start).count();
}

static Result time_first_launch() {
  const double time = microseconds([] {
    with_variable<<<1, 1>>>();
    check(cudaDeviceSynchronize());
  });
  return {time, read_counter()};
}

// The host's time for each launch of a batch that is too short to fill the queue.
template <class Launch>
Result time_launches(Launch launch) {
  constexpr int kBatch = 200;
  launch();
  check(cudaDeviceSynchronize());
  const double time = microseconds([&] {
    for (int i = 0; i < kBatch; ++i) launch();
  });
  check(cudaGetLastError());
  check(cudaDeviceSynchronize());
  return {time / kBatch, read_counter()};
}

static Result time_driver_launches(cudaStream_t stream) {
  CUfunction kernel;
  check(cudaGetFuncBySymbol(&kernel, reinterpret_cast<void*>(without_variable)));
  return time_launches([=] {
    if (cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, stream, nullptr, nullptr) != CUDA_SUCCESS) check(cudaErrorLaunchFailure);
  });
}

static void add_launches(Measurements& measurements, const std::string& name, cudaStream_t stream) {
  measurements["with a variable, " + name] = [=] { return time_launches([=] { with_variable<<<1, 1, 0, stream>>>(); }); };
  measurements["without, " + name] = [=] { return time_launches([=] { without_variable<<<1, 1, 0, stream>>>(); }); };
  measurements["driver, " + name] = [=] { return time_driver_launches(stream); };
}

int main() {
  cudaStream_t created;
  check(cudaStreamCreate(&created));
  fill_variables();
  check(cudaDeviceSynchronize());

  Measurements measurements;
  measurements["first launch"] = time_first_launch;
  measurements["functions"] = [] { return time_kernel(functions); };
  measurements["array and counter"] = [] {
    const Result result = time_kernel(array_and_counter);
    return Result{result.time, result.checksum + read_counter()};
  };
  measurements["constant table"] = [] { return time_kernel(constant_table); };
  add_launches(measurements, "default stream", nullptr);
  add_launches(measurements, "created stream", created);
  serve(measurements);
}
