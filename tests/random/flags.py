"""Chooses compile flags. None of them changes what a generated program prints."""

from dataclasses import dataclass
from random import Random

from program import Program

# With their weights. All run on sm_90, some through the driver's JIT; several targets are rare as each costs a pass.
TARGETS = {
    "-arch=sm_90": 8,
    "": 3,
    "-arch=sm_80": 2,
    "-gencode arch=compute_90,code=sm_90": 2,
    "-gencode arch=compute_90,code=compute_90": 2,
    "-gencode arch=compute_80,code=compute_80": 1,
    "-gencode arch=compute_80,code=sm_80 -gencode arch=compute_90,code=[sm_90,compute_90]": 1,
    "-gencode arch=compute_75,code=sm_75 -gencode arch=compute_80,code=compute_80": 1,
}


@dataclass(frozen=True)
class Flags:
    target: str
    options: str

    def __str__(self) -> str:
        return f"{self.target} {self.options}".strip()


def choose_target(rng: Random) -> str:
    return rng.choices(list(TARGETS), list(TARGETS.values()))[0]


def choose_options(rng: Random, program: Program, shared: bool) -> str:
    standards = ["-std=c++17", "-std=c++20"] + ([] if program.needs_cxx17 else ["-std=c++14"])
    odds_and_choices = [
        (0.4, ["-O0", "-O1", "-O2", "-O3"]),
        (0.25, ["-G", "-G -g", "-lineinfo", "-lineinfo"]),
        (0.3, standards),
        (1, ["-fmad=false"]) if program.needs_unfused_floats else (0.2, ["-fmad=false", "-use_fast_math", "-ftz=true"]),
        # nvlink rightly refuses a callee that takes more registers than its kernel may, so the limits are generous.
        (0.15, ["-maxrregcount=64", "-maxrregcount=128"]),
        (0.05, ["-Xptxas -O1"]),
        (1 if shared else 0.2, ["-Xcompiler -fPIC"]),
    ]
    options = " ".join(rng.choice(choices) for odds, choices in odds_and_choices if rng.random() < odds)
    return options.replace("-Xptxas -O1", "") if "-G" in options else options  # ptxas refuses the two together.
