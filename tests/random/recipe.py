"""Chooses how a program is built.

Commands are shell lines that use $AUTORDC, $NVCC, $CUDA_LIBRARIES and $FEWER_HEADERS.
"""

from dataclasses import dataclass, field
from random import Random

from flags import FOR_SM_90, SM_90, Flags, choose_family, choose_float_options, choose_options, choose_target, flags_of
from generator import APP
from program import Program, Unit

# An archive member that would fail the link if it were taken.
UNNEEDED_SOURCE = """__device__ unsigned defined_nowhere(unsigned x);
__global__ void unneeded_kernel(unsigned* x) { *x = defined_nowhere(*x); }
"""


@dataclass
class Recipe:
    prebuild: list[str] = field(default_factory=list)  # makes the -dc objects, which the oracle links too
    commands: list[str] = field(default_factory=list)
    rebuild: list[str] = field(default_factory=list)  # makes the edit, and then what make would
    flags: dict[Unit, Flags] = field(default_factory=dict)
    settings: dict[str, str] = field(default_factory=dict)  # autordc's, for the environment of all commands
    has_unneeded_member: bool = False

    def add(self, *words: object, again: bool = False) -> None:
        self.commands.append(command(*words))
        if again:
            self.rebuild.append(self.commands[-1])


def command(*words: object) -> str:
    return " ".join(filter(None, map(str, words)))


def generate_recipe(rng: Random, program: Program) -> Recipe:
    recipe, target = Recipe(), choose_target(rng)
    if program.edit:
        recipe.rebuild.append(f"cp {program.edit.unit.name}.edited {program.edit.unit.name}.cu")
    libraries = sorted({unit.binary for unit in program.units} - {APP})
    for binary in [*libraries, APP]:
        # The loader finds a library that was named by a relative path through that path, and tests run in the folder.
        ending = command(*(f"./{name}" for name in libraries), "-o", APP) if binary == APP else f"-shared -o {binary}"
        BinaryBuild(rng, program, recipe, binary, target).add_commands(ending)
    if rng.random() < program.odds_of_no_lto and not any(unit.needs_optimiser for unit in program.units):
        recipe.settings["AUTORDC_LTO"] = "off"
    if program.asks_for_rdc:
        recipe.settings["AUTORDC_EXPLICIT_RDC"] = "optimize"
    return recipe


class BinaryBuild:
    """Adds the commands for one executable or shared library."""

    def __init__(self, rng: Random, program: Program, recipe: Recipe, binary: str, target: str) -> None:
        self.rng, self.program, self.recipe, self.binary = rng, program, recipe, binary
        self.units = [unit for unit in program.units if unit.binary == binary]
        rng.shuffle(self.units)
        self.sources = [unit for unit in self.units if not unit.prebuilt]
        self.prebuilt = [unit for unit in self.units if unit.prebuilt]
        self.edited = program.edit.unit if program.edit and program.edit.unit in self.units else None
        self.family = choose_family(rng)
        if self.family and self.prebuilt:
            self.family = FOR_SM_90
        self.target = SM_90 if self.prebuilt or self.family else target
        self.options = choose_options(rng, program, self.sources, shared=binary != APP)
        self.float_options = choose_float_options(rng)

    def add_commands(self, ending: str) -> None:
        for unit in self.prebuilt:
            self.recipe.flags[unit] = Flags(SM_90, "-dc -Xcompiler -fPIC $FEWER_HEADERS")
            self.recipe.prebuild.append(command('"$NVCC"', self.recipe.flags[unit], f"{unit.name}.cu"))
        are_alike = not self.family and all(unit.float_options is None for unit in self.sources)
        if self.sources and are_alike and not self.edited and self.rng.random() < 0.4:
            self.build_in_one_command(ending)
        else:
            self.compile_separately()
            self.link(ending)

    def common_flags(self, unit: Unit) -> Flags:
        return flags_of(unit, self.program, self.target, self.options, self.float_options)

    def own_flags(self, unit: Unit) -> Flags:
        # Only a bystander may have any targets: files that are joined need one in common.
        stays_apart = unit.bystander and not self.program.asks_for_rdc
        target = choose_target(self.rng) if stays_apart else self.target
        if self.family and not stays_apart:
            target = choose_target(self.rng, self.family)
        options = choose_options(self.rng, self.program, [unit], shared=self.binary != APP)
        return flags_of(unit, self.program, target, options, choose_float_options(self.rng))

    def with_main(self, inputs: list[str], main: str) -> list[str]:
        position = self.rng.randint(0, len(inputs))
        return [*inputs[:position], main, *inputs[position:]] if self.binary == APP else inputs

    def build_in_one_command(self, ending: str) -> None:
        flags = self.common_flags(self.sources[0])
        self.recipe.flags |= dict.fromkeys(self.sources, flags)
        inputs = [f"{unit.name}.o" if unit.prebuilt else f"{unit.name}.cu" for unit in self.units]
        self.recipe.add('"$AUTORDC"', flags, *self.with_main(inputs, "main.cpp"), ending)

    def compile_separately(self) -> None:
        per_file = self.family or self.rng.random() < 0.4
        for unit in self.sources:
            flags = self.recipe.flags[unit] = self.own_flags(unit) if per_file else self.common_flags(unit)
            output = self.rng.choice(["", f"-o {unit.name}.o"])
            self.recipe.add('"$AUTORDC"', flags, f"-c {unit.name}.cu", output, again=unit is self.edited)

    def link(self, ending: str) -> None:
        rng, is_app, again = self.rng, self.binary == APP, bool(self.edited)
        # Nothing in a shared library's link asks for its steps, so the files that have some must stay out of archives.
        may_archive = [unit for unit in self.units if is_app or not unit.has_steps] if rng.random() < 0.45 else []
        members = [unit for unit in may_archive if rng.random() < 0.7]
        objects = [f"{unit.name}.o" for unit in self.units if unit not in members]
        rng.shuffle(objects)
        if is_app:
            self.recipe.add(rng.choice(["g++", '"$AUTORDC"']), "-c main.cpp")
        inputs = self.with_main(objects, "main.o")
        if members:
            inputs.append(self.archive(members))
        if rng.random() < 0.6:
            # With no target, nvcc itself would leave out the code of a -dc object.
            target = self.target if self.prebuilt else rng.choice([self.target, ""])
            self.recipe.add('"$AUTORDC"', target, *inputs, ending, again=again)
        else:
            runtime = ["$CUDA_LIBRARIES", rng.choice(["-lcudadevrt", ""]), "-lcudart_static -lrt -lpthread -ldl"]
            self.recipe.add('g++ $("$AUTORDC" link-flags)', *inputs, ending, *runtime, again=again)

    def archive(self, members: list[Unit]) -> str:
        """Returns the words that name the new archive in a link."""
        name = self.binary.removeprefix("lib").removesuffix(".so") + "_parts"
        objects = [f"{unit.name}.o" for unit in members]
        if not self.recipe.has_unneeded_member and self.rng.random() < 0.3:
            self.recipe.has_unneeded_member = True
            self.recipe.add('"$AUTORDC"', self.target, self.options, "$FEWER_HEADERS -c unneeded.cu")
            objects.append("unneeded.o")
        self.rng.shuffle(objects)
        self.recipe.add(f"ar rcs lib{name}.a", *objects, again=self.edited in members)
        return self.rng.choice([f"lib{name}.a", f"-L. -l{name}"])


def oracle_commands(program: Program, recipe: Recipe) -> list[str]:
    """One executable from one device link: archives, libraries and targets do not change what a program means."""
    start = f'"$NVCC" {SM_90} -rdc=true'
    compiles = [
        command(start, recipe.flags[unit].options, f"-DORACLE -c {unit.name}.cu -o {unit.name}.oracle.o")
        for unit in program.units
        if not unit.prebuilt
    ]
    objects = [f"{unit.name}.o" if unit.prebuilt else f"{unit.name}.oracle.o" for unit in program.units]
    return [*compiles, "g++ -c main.cpp -o main.oracle.o", command(start, "main.oracle.o", *objects, "-o oracle")]


def comparable_bystanders(program: Program, recipe: Recipe) -> list[Unit]:
    """With -G, ptxas writes its temporary file names into the cubin, so not even nvcc makes the same bytes twice."""
    if program.asks_for_rdc:
        return []
    untouched = [unit for unit in program.units if unit.bystander and not unit.may_be_guessed]
    return [unit for unit in untouched if "-G" not in recipe.flags[unit].options.split()]


def plain_command(unit: Unit, recipe: Recipe) -> str:
    return command('"$NVCC"', recipe.flags[unit], f"-c {unit.name}.cu -o {unit.name}.plain.o")
