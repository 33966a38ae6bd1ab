"""Builds and checks one seed."""

import difflib
import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from project import write_project
from recipe import comparable_bystanders, oracle_commands, plain_command

sys.path.append(str(Path(__file__).resolve().parents[1] / "e2e"))
from modules import contains

COMMAND_SECONDS = 120
TIMED_OUT = 124
TAIL_LINES = 25


class TrialError(Exception):
    """The message says which command or check failed, and how."""


@dataclass(frozen=True)
class Setup:
    autordc: str
    nvcc: str
    cuda_libraries: str
    has_gpu: bool
    build_oracle: bool


class Shell:
    """Runs commands in a seed's folder, with scratch and cache folders that no other seed sees."""

    def __init__(self, folder: Path, setup: Setup) -> None:
        self.folder = folder
        private = {"TMPDIR": folder / "tmp", "XDG_CACHE_HOME": folder / "cache", "CUDA_CACHE_PATH": folder / "jit"}
        for path in private.values():
            path.mkdir()
        tools = {"AUTORDC": setup.autordc, "AUTORDC_NVCC": setup.nvcc, "NVCC": setup.nvcc}
        self.environment = {**os.environ, **private, **tools, "CUDA_LIBRARIES": setup.cuda_libraries}

    def run(self, command: str) -> str:
        # timeout(1) ends the command's children too, which subprocess's own limit does not.
        done = subprocess.run(
            ["timeout", "--kill-after=5", str(COMMAND_SECONDS), "bash", "-c", command],
            cwd=self.folder,
            env=self.environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            errors="replace",
            check=False,
        )
        if done.returncode != 0:
            outcome = "timed out" if done.returncode == TIMED_OUT else f"exit status {done.returncode}"
            raise TrialError("\n".join([f"{outcome}: {command}", *done.stdout.splitlines()[-TAIL_LINES:]]))
        return done.stdout


def run_trial(seed: int, folder: Path, setup: Setup) -> None:
    program, recipe = write_project(seed, folder)
    shell = Shell(folder, setup)
    # The oracle goes first: when it fails, the generator is at fault and not autordc.
    for command in oracle_commands(program, recipe) if setup.build_oracle else []:
        shell.run(command)
    expected = shell.run("./oracle") if setup.has_gpu else None
    for command in recipe.commands:
        shell.run(command)
    for unit in comparable_bystanders(program, recipe):
        shell.run(plain_command(unit, recipe))
        if not contains(str(folder / unit.binary), str(folder / f"{unit.name}.plain.o")):
            raise TrialError(f"{unit.binary} lacks the device code of: {plain_command(unit, recipe)}")
    if expected is not None:
        compare(expected, shell.run("./app"))


def compare(expected: str, printed: str) -> None:
    if printed != expected:
        # The first difference is the telling one: later steps inherit wrong state.
        difference = difflib.unified_diff(expected.split("\n"), printed.split("\n"), "oracle", "app", n=0, lineterm="")
        raise TrialError("\n".join(["./app and ./oracle print different output", *list(difference)[:TAIL_LINES]]))
