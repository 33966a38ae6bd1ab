# No CUDA_SEPARABLE_COMPILATION. Configure with -DCMAKE_CUDA_COMPILER=/path/to/autordc.
cmake_minimum_required(VERSION 3.18)
project(example LANGUAGES CXX CUDA)

add_executable(example main.cu forces.cu vec3.cu histogram.cu)
