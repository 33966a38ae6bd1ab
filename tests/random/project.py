"""Writes one seed's sources, and scripts that build them, to a folder: project.py SEED FOLDER."""

import argparse
import shutil
from collections.abc import Collection
from pathlib import Path
from random import Random

import features
from flags import FEWER_HEADERS
from generator import Generator
from program import Program
from recipe import UNNEEDED_SOURCE, Recipe, comparable_bystanders, generate_recipe, oracle_commands, plain_command

SCRIPT_START = rf"""#!/bin/bash
set -e
cd "$(dirname "$0")"
: "${{AUTORDC:=autordc}}" "${{NVCC:=nvcc}}" "${{FEWER_HEADERS={FEWER_HEADERS}}}"
CUDA_LIBRARIES=$("$NVCC" -dryrun a.o 2>&1 | sed -n 's/^#\$ LIBRARIES=//p' | tr -d '"')
set -x
"""


def feature_list(text: str) -> list[str]:
    unknown = sorted(set(text.split(",")) - set(features.NAMES))
    if unknown:
        raise argparse.ArgumentTypeError(f"{', '.join(unknown)} is not one of: {', '.join(features.NAMES)}")
    return text.split(",")


def add_generator_options(parser: argparse.ArgumentParser) -> None:
    explanation = f"make programs of these only, which changes what a seed gives: {', '.join(features.NAMES)}"
    parser.add_argument("--features", type=feature_list, default=[], metavar="A,B", help=explanation)
    parser.add_argument("--shared", action="store_true", help="make every program borrow from shared libraries")


def generate_project(seed: int, only: Collection[str] = (), shared: bool = False) -> tuple[Program, Recipe]:
    rng = Random(seed)
    program = Generator(rng, only).generate(shared)
    return program, generate_recipe(rng, program)


def write_project(seed: int, folder: Path, only: Collection[str] = (), shared: bool = False) -> tuple[Program, Recipe]:
    program, recipe = generate_project(seed, only, shared)
    folder.mkdir(parents=True, exist_ok=True)
    shutil.copy(Path(__file__).with_name("probe.cuh"), folder)
    (folder / "main.cpp").write_text(program.main_source())
    for unit in program.units:
        (folder / f"{unit.name}.cu").write_text(unit.source())
    for path, text in program.headers.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(text)
    exports = [f"export {name}={value}" for name, value in recipe.settings.items()]
    if edit := program.edit:
        (folder / f"{edit.unit.name}.edited").write_text(edit.unit.source().replace(edit.old, edit.new))
        write_script(folder / "rebuild.sh", exports + recipe.rebuild)
    if recipe.has_unneeded_member:
        (folder / "unneeded.cu").write_text(UNNEEDED_SOURCE)
    write_script(folder / "build.sh", exports + recipe.prebuild + recipe.commands)
    write_script(folder / "oracle.sh", recipe.prebuild + oracle_commands(program, recipe))
    references = [plain_command(unit, recipe) for unit in comparable_bystanders(program, recipe)]
    write_script(folder / "bystanders.sh", references)
    return program, recipe


def write_script(path: Path, commands: list[str]) -> None:
    path.write_text(SCRIPT_START + "".join(f"{line}\n" for line in commands))
    path.chmod(0o755)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("seed", type=int)
    parser.add_argument("folder", type=Path)
    add_generator_options(parser)
    arguments = parser.parse_args()
    write_project(arguments.seed, arguments.folder, arguments.features, arguments.shared)
