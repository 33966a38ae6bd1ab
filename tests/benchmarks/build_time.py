#!/usr/bin/env python3
"""Time builds beside nvcc's, as ratios of CPU time: build_time.py AUTORDC [ROUNDS]"""

import os
import resource
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

HERE = Path(__file__).resolve().parent
Job = Callable[[], float]


def cpu_seconds(command: str, folder: Path) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run(command, shell=True, cwd=folder, check=True, stdout=subprocess.DEVNULL)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def wall_seconds(command: str, folder: Path) -> float:
    start = time.perf_counter()
    subprocess.run(command, shell=True, cwd=folder, check=True)
    return time.perf_counter() - start


def nvcc_that_can_lto(scratch: Path) -> Path:
    """nvlink wants nvvm/lib64/libnvvm.so, which the wheel layout lacks. A tree of links mends that for the baseline."""
    root = Path(shutil.which("nvcc") or sys.exit("needs nvcc")).resolve().parent.parent
    if (root / "nvvm/lib64").exists():
        return root / "bin/nvcc"
    subprocess.run(["cp", "-rs", root, scratch / "cuda"], check=True)
    (scratch / "cuda/nvvm/lib64").symlink_to("../lib")
    return scratch / "cuda/bin/nvcc"


def project(scratch: Path, files: int, pairs: int) -> Path:
    folder = Path(tempfile.mkdtemp(dir=scratch)) / "project"
    subprocess.run([sys.executable, HERE / "make_project.py", folder, str(files), str(pairs)], check=True)
    return folder


def cold_compile(folder: Path, compiler: str) -> Job:
    def job() -> float:
        shutil.rmtree(folder / "cache", ignore_errors=True)
        return cpu_seconds(f"AUTORDC_CACHE_DIR=cache {compiler} -arch=sm_90 -O3 -c part0.cu", folder)

    return job


def cold_build(folder: Path, settings: str) -> Job:
    def job() -> float:
        subprocess.run("rm -rf *.o app cache", shell=True, cwd=folder, check=True)
        return cpu_seconds(f"AUTORDC_CACHE_DIR=cache make -j{os.cpu_count()} {settings}", folder)

    return job


def edit_and_rebuild(folder: Path, settings: str) -> Job:
    command = f"AUTORDC_CACHE_DIR=cache make -j{os.cpu_count()} {settings}"
    cpu_seconds(command, folder)
    return lambda: cpu_seconds(f"echo 'int edit{time.time_ns()};' >>part19.cu && {command}", folder)


def compare(work: str, ours: Job, theirs: Job, rounds: int) -> None:
    """The two take turns, so that a change in the machine's load falls on both."""
    pairs = [(ours(), theirs()) for _ in range(rounds)]
    mine, other = (statistics.median(times) for times in zip(*pairs, strict=False))
    print(f"{work:58}{mine:9.3f}{other:9.3f}{statistics.median(a / b for a, b in pairs):7.2f}", flush=True)


def main(autordc: str, rounds: int, scratch: Path) -> None:
    os.environ["AUTORDC_CACHE_DIR"] = str(scratch / "cache")
    ours, rdc = f"NVCC={autordc}", "NVCC=nvcc FLAGS=-rdc=true"
    lto = f"NVCC={nvcc_that_can_lto(scratch)} FLAGS='-rdc=true -dlto'"
    print(f"{'median seconds':58}{'autordc':>9}{'nvcc':>9}{'ratio':>7}")
    alone = project(scratch, 2, 0)
    compile_with = [cold_compile(alone, compiler) for compiler in (autordc, "nvcc")]
    compare("compile a bystander, against nvcc", *compile_with, 7 * rounds)
    few, other, paired = project(scratch, 20, 2), project(scratch, 20, 2), project(scratch, 10, 5)
    compare("cold build, 20 files with 2 pairs, against -rdc", cold_build(few, ours), cold_build(few, rdc), rounds)
    cold_build(few, ours)()
    compare(
        "edit a bystander there and rebuild, against -dlto",
        edit_and_rebuild(few, ours),
        edit_and_rebuild(other, lto),
        2 * rounds,
    )
    compare("cold build, 10 files in pairs, against -dlto", cold_build(paired, ours), cold_build(paired, lto), rounds)

    cold_build(alone, ours)()
    link_with = [lambda c=c: cpu_seconds(f"{c} -arch=sm_90 *.o -o app", alone) for c in (autordc, "nvcc")]
    compare("link with no device work, against nvcc", *link_with, 7 * rounds)
    hook = subprocess.check_output([autordc, "link-flags"], text=True).strip()
    steps = subprocess.run(["nvcc", "-dryrun", "a.o"], capture_output=True, text=True, check=True).stderr
    libraries = steps.split("LIBRARIES=")[1].splitlines()[0] + " -lcudadevrt -lcudart_static -lrt -lpthread -ldl"
    link_with = [lambda f=f: wall_seconds(f"g++ {f} *.o {libraries} -o app", alone) for f in (hook, "")]
    compare("g++ link with the hook and without, in wall time", *link_with, 20 * rounds)

    # Only for an archive is the linker asked, in a trial link.
    cold_build(few, ours)()
    subprocess.run("ar rcs parts.a part*.o", shell=True, cwd=few, check=True)
    for linker in ("bfd", "gold", "lld", "mold"):
        start = f"AUTORDC_CACHE_DIR=cache g++ {hook} -fuse-ld={linker} main.o"
        links = [f"{start} {parts} {libraries} -o app" for parts in ("parts.a", "part*.o")]
        link_with = [lambda link=link: wall_seconds(link, few) for link in links]
        if shutil.which(f"ld.{linker}"):
            compare(f"an archive against its objects, {linker}, in wall time", *link_with, 7 * rounds)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(os.path.abspath(sys.argv[1]), int(sys.argv[2]) if len(sys.argv) > 2 else 3, Path(temporary))
