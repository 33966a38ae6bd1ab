#!/usr/bin/env python3
"""On a GPU, time programs that borrow from a shared library, against static builds: shared_library.py COMPILER [sm_90]

The two programs stay alive on one core and take turns, as a machine's speed drifts by more than they differ.
"""

import math
import os
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

SOURCES = Path(__file__).resolve().with_suffix("")
SETTINGS = {"maths": {}, "shapes": {"AUTORDC_SHARED": "on"}}
KERNELS = {"maths": ["functions", "array and counter", "constant table"], "shapes": ["virtual calls"]}
STREAMS = ["default stream", "created stream"]
LAUNCHES = ["with a variable", "without"]
KERNEL_ROUNDS, LAUNCH_ROUNDS, STARTS = 15, 150, 8

Programs = list[subprocess.Popen[str]]
Times = tuple[float, float]  # static, shared


def build(compiler: list[str], folder: Path, name: str) -> None:
    def run(*arguments: object, **settings: str) -> None:
        subprocess.run([*compiler, *map(str, arguments)], cwd=folder, env=os.environ | settings, check=True)

    run("-Xcompiler", "-fPIC", "-c", SOURCES / f"{name}.cu", SOURCES / f"{name}_user.cu")
    subprocess.run(["ar", "rcs", f"lib{name}.a", f"{name}.o"], cwd=folder, check=True)
    run(f"{name}_user.o", f"lib{name}.a", "-lcuda", "-o", f"{name}-static")
    run("-shared", f"{name}.o", "-o", f"lib{name}-off.so", AUTORDC_SHARED="off")
    run("-shared", f"{name}.o", "-o", f"lib{name}.so", **SETTINGS[name])
    run(f"{name}_user.o", folder / f"lib{name}.so", "-lcuda", "-o", f"{name}-shared")


@contextmanager
def started(folder: Path, name: str) -> Iterator[Programs]:
    with ExitStack() as stack:
        programs = []
        for kind in "static", "shared":
            program = subprocess.Popen(
                folder / f"{name}-{kind}", stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
            )
            programs.append(stack.enter_context(program))
            read_answer(program)  # It is ready, so its start disturbs no measurement.
        yield programs


def read_answer(program: subprocess.Popen[str]) -> list[str]:
    return program.stdout.readline().split() or sys.exit(f"{program.args} has failed")


def measure(programs: Programs, name: str, turn: int) -> Times:
    """The programs take turns at going first."""
    answers = {}
    for program in programs[:: -1 if turn % 2 else 1]:
        print(name, file=program.stdin, flush=True)
        answers[program] = read_answer(program)
    (static, expected), (shared, checksum) = (answers[program] for program in programs)
    if checksum != expected:
        sys.exit(f"{name}: the checksum is {checksum}, and {expected} with the static library")
    return float(static), float(shared)


def best(samples: list[Times]) -> Times:
    return min(static for static, _ in samples), min(shared for _, shared in samples)


def print_heading(title: str, first: str = "static", second: str = "shared") -> None:
    print(f"\n{title:34}{first:>10}{second:>10}{'ratio':>8}")


def print_row(name: str, pair: Times, digits: int = 3, note: str = "") -> None:
    print(f"{name:34}{pair[0]:10.{digits}f}{pair[1]:10.{digits}f}{pair[1] / pair[0]:8.3f}  {note}".rstrip(), flush=True)


def report_kernels(folder: Path) -> None:
    print_heading("kernel, ms")
    for library, names in KERNELS.items():
        with started(folder, library) as programs:
            for name in names:
                print_row(name, best([measure(programs, name, turn) for turn in range(KERNEL_ROUNDS)]))


def launch_costs(programs: Programs, stream: str) -> Iterator[tuple[str, Times, float]]:
    """Each launch's best times, and the median of what the shared library adds.

    A launch costs one process more than another. Launches through the driver, which no link changes, tell how much.
    """
    kinds = ["driver", *LAUNCHES]
    rounds = [{kind: measure(programs, f"{kind}, {stream}", turn) for kind in kinds} for turn in range(LAUNCH_ROUNDS)]
    for kind in LAUNCHES:
        added = [(it[kind][1] - it["driver"][1]) - (it[kind][0] - it["driver"][0]) for it in rounds]
        yield f"{kind}, {stream}", best([it[kind] for it in rounds]), statistics.median(added)


def report_launches(folder: Path) -> None:
    firsts, times, added = [], {}, {}
    for start in range(STARTS):
        with started(folder, "maths") as programs:
            firsts.append(measure(programs, "first launch", start))
            for name, pair, extra in (cost for stream in STREAMS for cost in launch_costs(programs, stream)):
                times.setdefault(name, []).append(pair)
                added.setdefault(name, []).append(extra)
    print_heading("launch, µs on the host")
    for name, extras in added.items():
        error = statistics.stdev(extras) / math.sqrt(STARTS)
        print_row(name, best(times[name]), note=f"adds {statistics.mean(extras):.3f} ± {error:.3f}")
    print_row("the first, until it ends", best(firsts), digits=0)


def report_sizes(folder: Path) -> None:
    print_heading("library, bytes", "off", "lending")
    for name in SETTINGS:
        off, lending = ((folder / f"lib{name}{suffix}.so").stat().st_size for suffix in ("-off", ""))
        print_row(name, (off, lending), digits=0, note=f"adds {lending - off}")


def main() -> None:
    if len(sys.argv) not in (2, 3):
        sys.exit(__doc__)
    # -arch=native makes no PTX, without which a library lends nothing by default.
    compiler = [os.path.abspath(sys.argv[1]), "-O3", f"-arch={sys.argv[2] if sys.argv[2:] else 'sm_90'}"]
    with tempfile.TemporaryDirectory() as scratch:
        for name in SETTINGS:
            build(compiler, Path(scratch), name)
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
        report_sizes(Path(scratch))
        report_kernels(Path(scratch))
        report_launches(Path(scratch))


if __name__ == "__main__":
    main()
