#!/usr/bin/env python3
"""Write a CUDA project for timing builds: make_project.py FOLDER FILES PAIRS

It has FILES kernel files. The first 2 * PAIRS form pairs in which one calls the other; the rest share nothing.
Build it with `make NVCC=... FLAGS=...`.
"""

import sys
from pathlib import Path

SOURCE = """\
{declaration}
__device__ float shape{n}(float x) {{ return sinf(x * {n}.5f) + expf(-x * x) / (1 + x * x); }}
template <int Order> __global__ void step{n}(float* p) {{
  float x = p[threadIdx.x];
#pragma unroll
  for (int i = 0; i < Order; ++i) x = shape{callee}(x + i) + powf(x, 1.5f + i);
  p[threadIdx.x] = x;
}}
void run{n}(float* p) {{ step{n}<4><<<1, 32>>>(p); step{n}<8><<<1, 32>>>(p); step{n}<12><<<1, 32>>>(p); }}
"""
MAKEFILE = """\
app: $(patsubst %.cu,%.o,$(wildcard *.cu))
\t$(NVCC) -arch=sm_90 $(FLAGS) $^ -o $@
%.o: %.cu
\t$(NVCC) -arch=sm_90 -O3 $(FLAGS) -c $< -o $@
"""

folder, files, pairs = Path(sys.argv[1]), int(sys.argv[2]), int(sys.argv[3])
folder.mkdir(parents=True)
for n in range(files):
    callee = n + 1 if n < 2 * pairs and n % 2 == 0 else n
    declaration = f"__device__ float shape{callee}(float);"
    (folder / f"part{n}.cu").write_text(SOURCE.format(n=n, callee=callee, declaration=declaration))
calls = "".join(f"  void run{n}(float*); run{n}(p);\n" for n in range(files))
(folder / "main.cu").write_text(
    f"int main() {{\n  float* p;\n  cudaMalloc(&p, 128);\n{calls}  return cudaDeviceSynchronize();\n}}\n"
)
(folder / "Makefile").write_text(MAKEFILE)
