"""Writes one seed's sources, and scripts that build them, to a folder: project.py SEED FOLDER."""

import argparse
import shutil
from pathlib import Path
from random import Random

from generator import generate_program
from program import Program
from recipe import UNNEEDED_SOURCE, Recipe, comparable_bystanders, generate_recipe, oracle_commands, plain_command

SCRIPT_START = r"""#!/bin/bash
set -e
cd "$(dirname "$0")"
: "${AUTORDC:=autordc}" "${NVCC:=nvcc}"
CUDA_LIBRARIES=$("$NVCC" -dryrun a.o 2>&1 | sed -n 's/^#\$ LIBRARIES=//p' | tr -d '"')
set -x
"""


def write_project(seed: int, folder: Path) -> tuple[Program, Recipe]:
    rng = Random(seed)
    program = generate_program(rng)
    recipe = generate_recipe(rng, program)
    folder.mkdir(parents=True, exist_ok=True)
    shutil.copy(Path(__file__).with_name("probe.cuh"), folder)
    (folder / "main.cpp").write_text(program.main_source())
    for unit in program.units:
        (folder / f"{unit.name}.cu").write_text(unit.source())
    if recipe.has_unneeded_member:
        (folder / "unneeded.cu").write_text(UNNEEDED_SOURCE)
    write_script(folder / "build.sh", recipe.commands)
    write_script(folder / "oracle.sh", oracle_commands(program, recipe))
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
    arguments = parser.parse_args()
    write_project(arguments.seed, arguments.folder)
