#!/usr/bin/env python3
"""Time the link of a kernel that inlining doubles at each level of calls, with the size limit and without.

lto_limit.py COMPILER [LEVELS...]
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

LEAF = """__device__ float level{last}(float x) {{ return x < 1 ? sinf(x) + 1 / (x + 2) : logf(x) * x; }}
"""
LEVEL = """__device__ float level{next}(float);
__device__ float level{this}(float x) {{ return level{next}(level{next}(x) + {this}); }}
"""
MAIN = """__device__ float level0(float);
__global__ void deep(float* p) { p[threadIdx.x] = level0(p[threadIdx.x]); }
int main() {}
"""


def write_sources(folder: Path, levels: int) -> None:
    """The levels alternate between two files, so that only the link can inline them."""
    for half in (0, 1):
        texts = [LEVEL.format(this=level, next=level + 1) for level in range(half, levels, 2)]
        (folder / f"half{half}.cu").write_text("".join(texts))
    (folder / "leaf.cu").write_text(LEAF.format(last=levels))
    (folder / "main.cu").write_text(MAIN)


def link(compiler: str, folder: Path, setting: str) -> tuple[float, bool]:
    """The seconds that it takes, and whether the kernel was past the limit."""
    command = [compiler, "-arch=sm_90", f"--autordc-lto={setting}", "--autordc-cache-size=0", *folder.glob("*.o")]
    start = time.monotonic()
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=True)
    return time.monotonic() - start, "without LTO" in done.stderr


def main() -> None:
    compiler = os.path.abspath(sys.argv[1])
    print("levels    auto      on     off")
    for levels in map(int, sys.argv[2:] or ["6", "8", "9", "10"]):
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch)
            write_sources(folder, levels)
            subprocess.run([compiler, "-arch=sm_90", "-c", *folder.glob("*.cu")], cwd=folder, check=True)
            links = [link(compiler, folder, setting) for setting in ("auto", "on", "off")]
        times = "".join(f"{seconds:7.1f}s" for seconds, _ in links)
        print(f"{levels:6}{times}{'  past the limit' if links[0][1] else ''}", flush=True)


if __name__ == "__main__":
    main()
