"""Chooses how a program is built. Commands are shell lines that use $AUTORDC, $NVCC and $CUDA_LIBRARIES."""

from dataclasses import dataclass, field
from random import Random

from flags import Flags, choose_options, choose_target
from generator import APP
from program import Program, Unit

# An archive member that would fail the link if it were taken.
UNNEEDED_SOURCE = """__device__ unsigned defined_nowhere(unsigned x);
__global__ void unneeded_kernel(unsigned* x) { *x = defined_nowhere(*x); }
"""


@dataclass
class Recipe:
    commands: list[str] = field(default_factory=list)
    flags: dict[Unit, Flags] = field(default_factory=dict)
    has_unneeded_member: bool = False

    def add(self, *words: object) -> None:
        self.commands.append(command(*words))


def command(*words: object) -> str:
    return " ".join(filter(None, map(str, words)))


def generate_recipe(rng: Random, program: Program) -> Recipe:
    recipe, target = Recipe(), choose_target(rng)
    libraries = sorted({unit.binary for unit in program.units} - {APP})
    for binary in [*libraries, APP]:
        units = [unit for unit in program.units if unit.binary == binary]
        rng.shuffle(units)
        flags = Flags(target, choose_options(rng, program, shared=binary != APP))
        # The loader finds a library that was named by a relative path through that path, and tests run in the folder.
        ending = command(*(f"./{name}" for name in libraries), "-o", APP) if binary == APP else f"-shared -o {binary}"
        if rng.random() < 0.25:
            recipe.flags |= dict.fromkeys(units, flags)
            sources = with_main(rng, binary, [f"{unit.name}.cu" for unit in units], "main.cpp")
            recipe.add('"$AUTORDC"', flags, *sources, ending)
        else:
            compile_separately(rng, program, recipe, units, flags)
            link(rng, recipe, binary, units, flags, ending)
    return recipe


def with_main(rng: Random, binary: str, inputs: list[str], main: str) -> list[str]:
    position = rng.randint(0, len(inputs))
    return [*inputs[:position], main, *inputs[position:]] if binary == APP else inputs


def compile_separately(rng: Random, program: Program, recipe: Recipe, units: list[Unit], common: Flags) -> None:
    per_file = rng.random() < 0.35
    for unit in units:
        # Only a bystander may have targets of its own: files that are joined need one in common.
        target = choose_target(rng) if per_file and unit.bystander else common.target
        options = choose_options(rng, program, shared=unit.binary != APP) if per_file else common.options
        recipe.flags[unit] = Flags(target, options)
        recipe.add('"$AUTORDC"', recipe.flags[unit], f"-c {unit.name}.cu", rng.choice(["", f"-o {unit.name}.o"]))


def link(rng: Random, recipe: Recipe, binary: str, units: list[Unit], flags: Flags, ending: str) -> None:
    # Nothing in a shared library's link asks for its steps, so the files that have some must stay out of archives.
    may_archive = [unit for unit in units if binary == APP or not unit.has_steps] if rng.random() < 0.45 else []
    members = [unit for unit in may_archive if rng.random() < 0.7]
    objects = [f"{unit.name}.o" for unit in units if unit not in members]
    rng.shuffle(objects)
    if binary == APP:
        recipe.add(rng.choice(["g++", '"$AUTORDC"']), "-c main.cpp")
    inputs = with_main(rng, binary, objects, "main.o")
    if members:
        inputs.append(archive(rng, recipe, binary, members, flags))
    if rng.random() < 0.6:
        recipe.add('"$AUTORDC"', rng.choice([flags.target, ""]), *inputs, ending)
    else:
        runtime = command("$CUDA_LIBRARIES", rng.choice(["-lcudadevrt", ""]), "-lcudart_static -lrt -lpthread -ldl")
        recipe.add('g++ $("$AUTORDC" link-flags)', *inputs, ending, runtime)


def archive(rng: Random, recipe: Recipe, binary: str, members: list[Unit], flags: Flags) -> str:
    """Returns the words that name the new archive in a link."""
    name, objects = binary.removeprefix("lib").removesuffix(".so") + "_parts", [f"{unit.name}.o" for unit in members]
    if not recipe.has_unneeded_member and rng.random() < 0.4:
        recipe.has_unneeded_member = True
        recipe.add('"$AUTORDC"', flags, "-c unneeded.cu")
        objects.append("unneeded.o")
    rng.shuffle(objects)
    recipe.add(f"ar rcs lib{name}.a", *objects)
    return rng.choice([f"lib{name}.a", f"-L. -l{name}"])


def oracle_commands(program: Program, recipe: Recipe) -> list[str]:
    """One executable from one device link: archives, libraries and targets do not change what a program means."""
    start = '"$NVCC" -arch=sm_90 -rdc=true'
    compiles = [
        command(start, recipe.flags[unit].options, f"-DLAUNCH_FROM_MAIN -c {unit.name}.cu -o {unit.name}.oracle.o")
        for unit in program.units
    ]
    objects = [f"{unit.name}.oracle.o" for unit in program.units]
    return [*compiles, "g++ -c main.cpp -o main.oracle.o", command(start, "main.oracle.o", *objects, "-o oracle")]


def comparable_bystanders(program: Program, recipe: Recipe) -> list[Unit]:
    """With -G, ptxas writes its temporary file names into the cubin, so not even nvcc makes the same bytes twice."""
    return [unit for unit in program.units if unit.bystander and "-G" not in recipe.flags[unit].options.split()]


def plain_command(unit: Unit, recipe: Recipe) -> str:
    return command('"$NVCC"', recipe.flags[unit], f"-c {unit.name}.cu -o {unit.name}.plain.o")
