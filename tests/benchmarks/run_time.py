#!/usr/bin/env python3
"""On a GPU, time each workload as COMPILER builds it, against nvcc's best flags: run_time.py COMPILER"""

import concurrent.futures
import math
import os
import subprocess
import sys
import tempfile
from pathlib import Path

WORKLOADS = Path(__file__).resolve().parent / "workloads"
TARGETS = {"native": ["-arch=native"], "default": []}  # the default is older than the GPU: the driver compiles PTX
ALLOWED = 1.05
compiler = os.path.abspath(sys.argv[1])


def build(folder: Path, target: str, mode: str, out: Path) -> Path | None:
    sources = sorted(folder.glob("*.cu"))
    if mode == "one file":
        out.with_suffix(".cu").write_text("".join(f'#include "{source}"\n' for source in sources))
        sources = [out.with_suffix(".cu")]
    command = {
        "one file": ["nvcc"],
        "-rdc": ["nvcc", "-rdc=true"],
        "-dlto": ["nvcc", "-rdc=true", "-dlto"],
        "ours": [compiler],
    }[mode]
    done = subprocess.run([*command, "-O3", *TARGETS[target], *sources, "-o", out], capture_output=mode != "ours")
    return None if done.returncode else out


def measure(program: Path) -> tuple[float, float]:
    ms, checksum = subprocess.run([program], capture_output=True, text=True, check=True).stdout.split()
    return float(ms), float(checksum)


modes = ["one file", "-rdc", "-dlto", "ours"]
rows = [(folder, target) for folder in sorted(p for p in WORKLOADS.iterdir() if p.is_dir()) for target in TARGETS]
with tempfile.TemporaryDirectory() as scratch, concurrent.futures.ThreadPoolExecutor(os.cpu_count()) as pool:
    jobs = {
        (row, mode): pool.submit(build, *row, mode, Path(scratch) / f"{r}_{m}")
        for r, row in enumerate(rows)
        for m, mode in enumerate(modes)
    }
    programs = {key: job.result() for key, job in jobs.items()}
    print(f"{'ms':22}" + "".join(f"{mode:>10}" for mode in modes) + "  ours/best")
    ratios, gains = [], {"-rdc": [], "-dlto": []}
    for row in rows:
        results = {mode: measure(programs[row, mode]) for mode in modes if programs[row, mode]}
        if "ours" not in results or not math.isclose(results["ours"][1], results["-rdc"][1], rel_tol=1e-3):
            sys.exit(f"{row[0].name}: not built, or another checksum than with -rdc")
        ratios.append(results["ours"][0] / min(ms for mode, (ms, _) in results.items() if mode != "ours"))
        for mode in gains.keys() & results.keys():
            gains[mode].append(results[mode][0] / results["ours"][0])
        times = "".join(f"{results[mode][0]:10.3f}" if mode in results else f"{'-':>10}" for mode in modes)
        print(f"{row[0].name + ' ' + row[1]:22}{times}{ratios[-1]:11.2f}")

means = ", ".join(f"{math.prod(g) ** (1 / len(g)):.2f}x {mode}" for mode, g in gains.items() if g)
print(f"worst ours/best {max(ratios):.2f}; geometric mean speed {means}")
sys.exit(max(ratios) > ALLOWED)
