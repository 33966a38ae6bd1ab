"""Writes a tuning file that gives each kernel of a built program a random method."""

import re
import subprocess
from pathlib import Path
from random import Random

from program import Program

TARGETS = [f"{kind}_{number}" for kind in ("sm", "compute") for number in ("75", "80", "90", "90a")]


def output_of(*words: str | Path) -> str:
    return subprocess.run(words, capture_output=True, text=True, check=True).stdout


def kernel_signatures(binary: Path) -> list[str]:
    """A kernel's host stub holds its mangled name."""
    names = sorted(set(re.findall(r"__device_stub_(_Z\w+)", output_of("nm", "-C", binary))))
    readable = output_of("c++filt", *names).splitlines() if names else []
    return sorted({re.sub(r"^void |_INTERNAL_\w+::", "", name) for name in readable})


def random_method(rng: Random) -> str:
    parts = [
        rng.choice(["LTO", "LTO of plain IR", "LTO of plain IR", "no LTO"]),
        rng.choice(["whole-program", "relocatable"]),
        rng.choice(["", "", "no direct calls"]),
        rng.choice(["", "", "32 registers", "255 registers"]),
    ]
    return ", ".join(filter(None, parts))


def tuning_text(seed: int, program: Program, folder: Path) -> str:
    """Each kernel has a line for every file and target, under a heading that no link has."""
    rng, lines = Random(seed), ["[any]"]
    for kernel in sorted({name for binary in program.binaries() for name in kernel_signatures(folder / binary)}):
        method = random_method(rng)
        lines += [f"{target} | {unit.name}.cu | {kernel} | {method}" for unit in program.units for target in TARGETS]
    return "\n".join(lines) + "\n"
