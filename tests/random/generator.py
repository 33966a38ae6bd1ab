"""Chooses a program's files, which of them may share device code, and their features."""

from random import Random

import features
from program import Program, Scene, Unit

APP = "app"


def generate_program(rng: Random) -> Program:
    program = Program()
    file_count = rng.choices([3, 4, 5, 6], [4, 4, 2, 1])[0]  # compile time is nearly all per file
    bystander_count = min(rng.choices([0, 1, 2], [3, 5, 1])[0], file_count - 2)
    for index, size in enumerate(group_sizes(rng, file_count - bystander_count)):
        add_group(rng, program, size, binary=f"libgroup{index}.so" if rng.random() < 0.25 else APP)
    for _ in range(bystander_count):
        add_bystander(rng, program)
    rng.shuffle(program.steps)
    return program


def group_sizes(rng: Random, file_count: int) -> list[int]:
    if file_count < 4 or rng.random() < 0.4:
        return [file_count]
    first = rng.randint(2, file_count - 2)
    return [first, file_count - first]


def add_group(rng: Random, program: Program, size: int, binary: str) -> None:
    start = len(program.units)
    units = [Unit(f"part{start + i}", binary, passive=i > 0 and rng.random() < 0.3) for i in range(size)]
    program.units += units
    scene = Scene(rng, program, units, chaining=rng.choice([0, 0.3, 0.7]))
    # Many features find bad interactions. Few keep one join from hiding that another is missing.
    for feature in rng.choices(features.ALL, k=rng.choice([1, 2, 2, 3, 4, 6, 9, 12])):
        feature(scene)
    if rng.random() < 0.3:
        features.variables.same_named_statics(scene)
    for unit in units:
        if not unit.passive:
            scene.probe(unit, "plain", scene.scramble())


def add_bystander(rng: Random, program: Program) -> None:
    binary = rng.choice([APP, rng.choice(program.units).binary])
    unit = Unit(f"bystander{len(program.units)}", binary, bystander=True)
    program.units.append(unit)
    scene = Scene(rng, program, [unit], chaining=0.5)
    for feature in [features.variables.same_named_statics, *rng.sample(features.SELF_CONTAINED, rng.randint(0, 4))]:
        feature(scene)
    scene.probe(unit, "plain", scene.body(unit).text)
