"""Chooses how a program is built.

Commands are shell lines that use $AUTORDC, $NVCC, $CUDA_LIBRARIES and $FEWER_HEADERS.
"""

from dataclasses import dataclass, field
from random import Random

from flags import (
    FOR_SM_90,
    SM_90,
    WITH_PTX,
    WITH_PTX_FOR_EACH,
    Flags,
    choose_family,
    choose_float_options,
    choose_options,
    choose_target,
    flags_of,
)
from program import APP, Program, Unit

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


def stem(binary: str) -> str:
    return binary.removeprefix("lib").removesuffix(".so")


def common_target(rng: Random, program: Program) -> str:
    """A library needs its borrowers' targets. Only AUTORDC_SHARED=on lends without PTX, and -dc and -G need it."""
    if not program.borrows:
        return choose_target(rng)
    if any(unit.prebuilt for unit in program.units):
        return SM_90
    if program.asks_for_rdc or any(unit.asks_for_rdc for unit in program.units):
        return choose_target(rng, WITH_PTX_FOR_EACH)
    lends_all = program.lends_all == set(program.binaries()) - {APP}
    target = choose_target(rng) if lends_all else choose_target(rng, WITH_PTX)
    for unit in program.units:
        unit.needs_optimiser |= target not in WITH_PTX_FOR_EACH
    return target


def generate_recipe(rng: Random, program: Program) -> Recipe:
    recipe, target = Recipe(), common_target(rng, program)
    if program.edit:
        recipe.rebuild.append(f"cp {program.edit.unit.name}.edited {program.edit.unit.name}.cu")
    for binary in program.binaries():
        BinaryBuild(rng, program, recipe, binary, target).add_commands()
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
        # A binary holds copies of what it borrows, so an edit to a library needs its link too.
        self.relinks = bool(self.edited) or bool(
            program.edit and program.borrows and program.depends_on(binary, program.edit.unit.binary)
        )
        self.setting = "AUTORDC_SHARED=on" if binary in program.lends_all else ""
        self.family = None if program.borrows else choose_family(rng)
        if self.family and self.prebuilt:
            self.family = FOR_SM_90
        self.target = SM_90 if self.prebuilt or self.family else target
        self.options = choose_options(rng, program, self.sources, shared=binary != APP)
        self.float_options = choose_float_options(rng)

    def add_commands(self) -> None:
        for unit in self.prebuilt:
            self.recipe.flags[unit] = flags_of(unit, self.program, SM_90, "-dc -Xcompiler -fPIC", "")
            self.recipe.prebuild.append(command('"$NVCC"', self.recipe.flags[unit], f"{unit.name}.cu"))
        are_alike = not self.family and all(unit.float_options is None for unit in self.sources)
        have_same_needs = len({(unit.asks_for_rdc, unit.needs_math_header) for unit in self.sources}) == 1
        if are_alike and have_same_needs and not self.edited and self.rng.random() < 0.4:
            self.build_in_one_command()
        else:
            self.compile_separately()
            self.link()

    def ending(self, for_linker: str) -> str:
        """A link's libraries and output. `for_linker` goes before an option of the compiler that links."""
        rng, libraries = self.rng, self.program.links.get(self.binary, [])[::-1]
        # The loader finds a library through its relative path, or this -rpath, as tests run in the folder.
        words = [rng.choice([f"./{name}", f"-L. -l{stem(name)} -Xlinker -rpath=."]) for name in libraries]
        if self.program.borrows:
            words.append("-Xlinker -rpath-link=.")
            checks = ["", "-Xlinker --as-needed", "-Xlinker --as-needed -Xlinker --no-undefined"]
            words.insert(0, rng.choice(checks))
            linker = rng.choice(["", "", "", "gold", "lld", "mold"])
            words.append(linker and f"$(command -v ld.{linker} >/dev/null && echo {for_linker}-fuse-ld={linker})")
        return command(*words, "" if self.binary == APP else "-shared", "-o", self.binary)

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

    def build_in_one_command(self) -> None:
        flags = self.common_flags(self.sources[0])
        self.recipe.flags |= dict.fromkeys(self.sources, flags)
        inputs = [f"{unit.name}.o" if unit.prebuilt else f"{unit.name}.cu" for unit in self.units]
        inputs = self.with_main(inputs, "main.cpp")
        self.recipe.add(self.setting, '"$AUTORDC"', flags, *inputs, self.ending("-Xcompiler "), again=self.relinks)

    def compile_separately(self) -> None:
        per_file = self.family or self.rng.random() < 0.4
        for unit in self.sources:
            flags = self.recipe.flags[unit] = self.own_flags(unit) if per_file else self.common_flags(unit)
            output = self.rng.choice(["", f"-o {unit.name}.o"])
            self.recipe.add('"$AUTORDC"', flags, f"-c {unit.name}.cu", output, again=unit is self.edited)

    def link(self) -> None:
        rng, is_app, again = self.rng, self.binary == APP, self.relinks
        # Nothing in a shared library's link asks for its steps or what it lends, so their files stay out of archives.
        may_archive = [unit for unit in self.units if is_app or not (unit.has_steps or self.program.borrows)]
        may_archive = may_archive if rng.random() < 0.45 else []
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
            has_dc = any(unit.prebuilt or unit.asks_for_rdc for unit in self.units)
            target = self.target if has_dc else rng.choice([self.target, ""])
            self.recipe.add(self.setting, '"$AUTORDC"', target, *inputs, self.ending("-Xcompiler "), again=again)
        else:
            runtime = ["$CUDA_LIBRARIES", rng.choice(["-lcudadevrt", ""]), "-lcudart_static -lrt -lpthread -ldl"]
            start = command(self.setting, 'g++ $("$AUTORDC" link-flags)')
            self.recipe.add(start, *inputs, self.ending(""), *runtime, again=again)

    def archive(self, members: list[Unit]) -> str:
        """Returns the words that name the new archive in a link."""
        name = stem(self.binary) + "_parts"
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
