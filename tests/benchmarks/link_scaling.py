#!/usr/bin/env python3
"""Time a cold link of make_framework.py's project, and a rebuild after an edit: link_scaling.py AUTORDC FILES..."""

import contextlib
import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

HERE = Path(__file__).resolve().parent
MAKE = ["make", "-s", f"-j{len(os.sched_getaffinity(0))}", f"NVCC={os.path.abspath(sys.argv[1])}"]


def session_mebibytes(session: int) -> float:
    """Of all its processes together, with the pages that they share counted once."""
    kilobytes = 0
    for process in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError, IndexError):
            if os.getsid(int(process.name)) == session:
                kilobytes += int((process / "smaps_rollup").read_text().split("Pss:")[1].split()[0])
    return kilobytes / 1024


def measure(targets: list[str], folder: Path) -> str:
    before, start, peak = resource.getrusage(resource.RUSAGE_CHILDREN), time.monotonic(), 0.0
    environment = os.environ | {"AUTORDC_CACHE_DIR": str(folder / "cache")}
    make = subprocess.Popen([*MAKE, *targets], cwd=folder, env=environment, start_new_session=True)
    while make.poll() is None:
        peak = max(peak, session_mebibytes(make.pid))
        time.sleep(0.05)
    if make.returncode:
        sys.exit("the build failed")
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    cpu = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    return f"{time.monotonic() - start:7.1f} s wall {cpu:7.1f} s CPU {peak:6.0f} MiB"


for files in sys.argv[2:]:
    with tempfile.TemporaryDirectory() as scratch:
        project = Path(scratch) / "project"
        subprocess.run([sys.executable, HERE / "make_framework.py", project, files], check=True)
        measure([source.stem + ".o" for source in project.glob("*.cu")], project)
        print(f"{files:>4} files, cold link {measure([], project)}", flush=True)
        edited = project / "part1.cu"
        edited.write_text(edited.read_text().replace("1.5f + i", "2.5f + i"))
        print(f"{files:>4} files, edit      {measure([], project)}", flush=True)
