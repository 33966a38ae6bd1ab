"""Builds random CUDA programs with autordc and no rdc flags, and compares them with nvcc -rdc=true.

To look at one seed's sources and build scripts, run project.py.
"""

import argparse
import math
import os
import re
import shutil
import subprocess
import sys
import tempfile
import textwrap
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from flags import FEWER_HEADERS
from project import add_generator_options, generate_project
from trial import Setup, TrialError, feature_names, run_trial

sys.path.append(str(Path(__file__).resolve().parents[1] / "e2e"))
from summary import leave_notes


def seed_list(text: str) -> list[int]:
    spans = [part.split("-", 1) for part in text.split(",")]
    seeds = sorted({seed for span in spans for seed in range(int(span[0]), int(span[-1]) + 1)})
    if not seeds:
        raise argparse.ArgumentTypeError(f"no seeds in {text}")
    return seeds


def executable(name: str) -> str:
    found = shutil.which(name)
    if not found:
        raise argparse.ArgumentTypeError(f"{name} is not an executable")
    return os.path.abspath(found)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--autordc", type=executable, required=True, metavar="PATH")
    parser.add_argument("--nvcc", type=executable, default="nvcc", metavar="PATH")
    parser.add_argument("--seeds", type=seed_list, default="1-20", help="such as 1-300 or 4,9,20-25")
    parser.add_argument("-j", "--jobs", type=int, default=len(os.sched_getaffinity(0)), metavar="N")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="copy each failing seed's folder to DIR/SEED")
    parser.add_argument("--time-limit", type=float, default=math.inf, metavar="SECONDS", help="start no seed later")
    parser.add_argument("--build-oracle", action="store_true", help="even without a GPU, to check the generator")
    parser.add_argument("--tuned", action="store_true", help="link again, with a random method for each kernel")
    parser.add_argument("--list", action="store_true", help="print each seed's features, and build nothing")
    add_generator_options(parser)
    return parser.parse_args()


def has_gpu() -> bool:
    if not shutil.which("nvidia-smi"):
        return False
    return subprocess.run(["nvidia-smi", "-L"], capture_output=True, check=False).returncode == 0


def cuda_libraries(nvcc: str) -> str:
    plan = subprocess.run([nvcc, "-dryrun", "a.o"], capture_output=True, text=True, check=True).stderr
    return " ".join(re.findall(r"^#\$ LIBRARIES=(.*)", plan, re.MULTILINE)).replace('"', "")


def fewer_headers(nvcc: str) -> str:
    """Nothing, with a toolkit whose headers cannot be left out in this way."""
    probe = str(Path(__file__).with_name("probe.cuh"))
    words = [nvcc, *FEWER_HEADERS.split(), "-x", "cu", "-c", probe, "-o"]
    with tempfile.TemporaryDirectory() as folder:
        done = subprocess.run([*words, f"{folder}/probe.o"], capture_output=True, check=False)
    return FEWER_HEADERS if done.returncode == 0 else ""


def attempt(seed: int, setup: Setup, keep: Path | None, deadline: float) -> str:
    if time.monotonic() >= deadline:
        return "skipped"
    with tempfile.TemporaryDirectory(prefix=f"autordc-seed{seed}-") as folder:
        try:
            run_trial(seed, Path(folder), setup)
        except TrialError as error:
            print(f"seed {seed}: {textwrap.indent(str(error), '    ').lstrip()}\n", end="", flush=True)
            if keep:
                shutil.copytree(folder, keep / str(seed), dirs_exist_ok=True, ignore=shutil.ignore_patterns("tmp"))
            return "failed"
    return "passed"


def cpu_seconds() -> float:
    times = os.times()
    return times.user + times.system + times.children_user + times.children_system


def main() -> int:
    arguments, gpu = parse_arguments(), has_gpu()
    if arguments.list:
        for seed in arguments.seeds:
            program, _ = generate_project(seed, arguments.features, arguments.shared)
            print(f"seed {seed}: {feature_names(program)}")
        return 0
    setup = Setup(
        autordc=arguments.autordc,
        nvcc=arguments.nvcc,
        cuda_libraries=cuda_libraries(arguments.nvcc),
        fewer_headers=fewer_headers(arguments.nvcc),
        features=arguments.features,
        shared=arguments.shared,
        tuned=arguments.tuned,
        has_gpu=gpu,
        build_oracle=gpu or arguments.build_oracle,
    )
    if not gpu:
        print("no GPU: the programs run with a stand-in runtime, and their kernels do not", flush=True)
    deadline = time.monotonic() + arguments.time_limit
    with ThreadPoolExecutor(arguments.jobs) as pool:
        outcomes = Counter(pool.map(lambda seed: attempt(seed, setup, arguments.keep, deadline), arguments.seeds))
    if not gpu:
        leave_notes(["random unrun program"] * outcomes["passed"])
    skipped = f", {outcomes['skipped']} skipped" if outcomes["skipped"] else ""
    print(f"{outcomes['passed']} passed, {outcomes['failed']} failed{skipped}, in {cpu_seconds():.0f} CPU seconds")
    return 1 if outcomes["failed"] else 0


if __name__ == "__main__":
    sys.exit(main())
