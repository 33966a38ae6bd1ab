"""Chooses compile flags. The oracle gets the same options, and no target changes what a program prints."""

from dataclasses import dataclass
from random import Random

from program import Program, Unit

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

WITH_PTX = {target: weight for target, weight in TARGETS.items() if target != "-gencode arch=compute_90,code=sm_90"}
WITH_PTX_FOR_EACH = {target: weight for target, weight in TARGETS.items() if "code=sm_" not in target}

# Files that are joined may differ within one of these families, as each has code for every GPU that the others have.
SM_90 = "-arch=sm_90"
FOR_SM_90 = {SM_90: 3, "-gencode arch=compute_90,code=sm_90": 2, "-gencode arch=compute_80,code=sm_90": 1}
FOR_SM_80_AND_90 = {
    "-gencode arch=compute_80,code=[sm_80,sm_90]": 1,
    "-gencode arch=compute_80,code=sm_80 -gencode arch=compute_90,code=sm_90": 1,
    "-gencode arch=compute_80,code=sm_80 -gencode arch=compute_90,code=[sm_90,compute_90]": 1,
}

# Two thirds of a small file's compile time go to toolkit headers that no program here uses. Defining their include
# guards leaves them out. It takes -Xcompiler, as nvcc gives no -D to the host compile, which includes them again.
UNUSED_HEADERS = """MATH_FUNCTIONS_H MATH_FUNCTIONS_HPP DEVICE_FUNCTIONS_HPP DEVICE_DOUBLE_FUNCTIONS_H
    DEVICE_ATOMIC_FUNCTIONS_H SM_20_ATOMIC_FUNCTIONS_H SM_32_ATOMIC_FUNCTIONS_H SM_60_ATOMIC_FUNCTIONS_H
    SM_20_INTRINSICS_H SM_30_INTRINSICS_H SM_32_INTRINSICS_H SM_61_INTRINSICS_H SM_70_RT_H SM_80_RT_H SM_90_RT_H
    SM_100_RT_H TEXTURE_INDIRECT_FUNCTIONS_H SURFACE_INDIRECT_FUNCTIONS_H"""
FEWER_HEADERS = "-Xcompiler " + ",".join(f"-D__{guard}__" for guard in UNUSED_HEADERS.split())


@dataclass(frozen=True)
class Flags:
    target: str
    options: str

    def __str__(self) -> str:
        return f"{self.target} {self.options}".strip()


def choose_target(rng: Random, targets: dict[str, int] = TARGETS) -> str:
    return rng.choices(list(targets), list(targets.values()))[0]


def choose_family(rng: Random) -> dict[str, int] | None:
    """None where a binary's files all have the same targets."""
    return rng.choices([FOR_SM_90, FOR_SM_80_AND_90, None], [11, 4, 85])[0]


def choose_options(rng: Random, program: Program, units: list[Unit], shared: bool) -> str:
    """Options that suit all of these files. Those for floating point and for headers are each file's own."""
    standards = ["-std=c++17", "-std=c++20"] + ([] if program.needs_cxx17 else ["-std=c++14"])
    optimised = any(unit.needs_optimiser for unit in units)
    odds_and_choices = [
        (0.4, ["-O0", "-O1", "-O2", "-O3"]),
        (0.25, ["-lineinfo"] if optimised else ["-G", "-G -g", "-lineinfo", "-lineinfo"]),
        (0.3, standards),
        # nvlink rightly refuses a callee that takes more registers than its kernel may, so the limits are generous.
        (0.2, ["-maxrregcount=64", "-maxrregcount=96", "-maxrregcount=128"]),
        (0.08, ["-Xptxas -dlcm=cg"] if optimised else ["-Xptxas -dlcm=cg", "-Xptxas -O1"]),
        (1 if shared else 0.2, ["-Xcompiler -fPIC"]),
    ]
    options = " ".join(rng.choice(choices) for odds, choices in odds_and_choices if rng.random() < odds)
    return options.replace("-Xptxas -O1", "") if "-G" in options else options  # ptxas refuses the two together.


def choose_float_options(rng: Random) -> str:
    return rng.choice(["-fmad=false", "-use_fast_math", "-ftz=true"]) if rng.random() < 0.2 else ""


def flags_of(unit: Unit, program: Program, target: str, options: str, float_options: str) -> Flags:
    floats = float_options if unit.float_options is None else unit.float_options
    unfused = "-fmad=false" if program.needs_unfused_floats and "-fmad=false" not in floats else ""
    headers = "" if unit.needs_math_header else "$FEWER_HEADERS"
    rdc = "-rdc=true -DORACLE" if program.asks_for_rdc or unit.asks_for_rdc else ""
    return Flags(target, " ".join(f"{rdc} {options} {floats} {unfused} {headers}".split()))
