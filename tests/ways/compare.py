#!/usr/bin/env python3
"""Check that running nvcc's steps and running nvcc whole give the same: compare.py AUTORDC [CASE_OR_FOLDER...]

Each CUDA source of the cases, the folders and the random seeds is compiled both ways. The status, the messages, the
dependency file and the object must be equal, record and twin included, so any link of them is equal too. A
whole-program object must also have the bytes of plain nvcc's.
"""

import argparse
import os
import re
import shlex
import subprocess
import sys
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

TESTS = Path(__file__).resolve().parent.parent
ELF_HEADER = 64


class Result(NamedTuple):
    status: int
    messages: str
    dependencies: bytes
    product: bytes


def take(path: Path) -> bytes:
    data = path.read_bytes() if path.exists() else b""
    path.unlink(missing_ok=True)
    return data


def compile_once(words: list[str], source: Path, scratch: Path, settings: dict[str, str]) -> Result:
    command = [*words, "-c", source.name, "-o", str(scratch / "out.o"), "-MD"]
    done = subprocess.run(command, cwd=source.parent, env=os.environ | settings, capture_output=True, text=True)
    messages = re.sub(r"\S*autordc-scratch\S*/", "", done.stdout + done.stderr)
    return Result(done.returncode, messages, take(scratch / "out.d"), take(scratch / "out.o"))


def compare(source: Path, options: argparse.Namespace) -> str:
    with tempfile.TemporaryDirectory() as name:
        scratch, flags = Path(name), shlex.split(options.flags)
        log = scratch / "log"
        settings = {"AUTORDC_NVCC": options.nvcc, "AUTORDC_LOG": str(log)}
        steps = compile_once([options.autordc, *flags, "-t4"], source, scratch, settings)
        said = take(log).decode()
        whole_way = ([options.autordc, *flags], source, scratch, settings | {"AUTORDC_COMPILE": "whole"})
        whole = compile_once(*whole_way)
        if "nvcc runs whole" in said:
            verdict = "FAILED: the steps were not run"
        elif steps != whole:
            # Without -frandom-seed, nvcc gives a file with no external name another module ID each time.
            is_random = steps[:3] == whole[:3] and compile_once(*whole_way) != whole
            parts = [part for part in Result._fields if getattr(steps, part) != getattr(whole, part)]
            verdict = "equal but for a random module ID" if is_random else f"FAILED: differs in {parts}"
        elif steps.status != 0 or ": whole-program" not in said:
            verdict = "equal, refused" if steps.status else "equal, relocatable"
        else:
            plain = compile_once([options.nvcc, *flags, "-keep", "-keep-dir", name], source, scratch, {})
            is_same = steps.product[ELF_HEADER:].startswith(plain.product[ELF_HEADER:])
            is_same = is_same and plain.status == 0 and plain.dependencies == steps.dependencies
            verdict = "equal, and nvcc's bytes" if is_same else "FAILED: differs from nvcc"
    if verdict.startswith("FAILED"):
        print(f"{source}: {verdict}", flush=True)
    return verdict


def gather(options: argparse.Namespace, scratch: Path) -> list[Path]:
    sys.path += [str(TESTS / "e2e"), str(TESTS / "random")]
    from project import write_project
    from run import unpack

    sources = []
    for path in options.inputs:
        for case in sorted(path.rglob("*.case")) if path.is_dir() else [path]:
            folder = scratch / f"{case.parent.name}-{case.stem}"
            folder.mkdir()
            unpack(case, folder)
            sources += [folder / name for name in re.findall(r"^-- (.+\.cu) --$", case.read_text(), re.M)]
        sources += sorted(path.resolve().rglob("*.cu"))
    for seed in range(1, options.seeds + 1):
        write_project(seed, scratch / f"seed-{seed}")
        sources += sorted((scratch / f"seed-{seed}").glob("*.cu"))
    return sources[:: options.every]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("autordc", type=os.path.abspath)
    parser.add_argument("inputs", nargs="*", type=Path)
    parser.add_argument("--nvcc", default="nvcc")
    parser.add_argument("--flags", default="-arch=sm_90 -O2", help="for every compile")
    parser.add_argument("--seeds", type=int, default=0, help="how many random programs to add")
    parser.add_argument("--every", type=int, default=1, metavar="N", help="take only each Nth source")
    parser.add_argument("-j", type=int, default=os.cpu_count())
    options = parser.parse_intermixed_args()

    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(options.j) as pool:
        verdicts = Counter(pool.map(lambda source: compare(source, options), gather(options, Path(scratch))))
    print("; ".join(f"{count} {verdict}" for verdict, count in verdicts.most_common()))
    return not verdicts or any(verdict.startswith("FAILED") for verdict in verdicts)


if __name__ == "__main__":
    sys.exit(main())
