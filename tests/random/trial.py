"""Builds and checks one seed."""

import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from inspections import device_code, lacks_code_of
from outputs import differences, known_values, with_values
from program import Edit, Program
from project import write_project
from recipe import Recipe, comparable_bystanders, oracle_commands, plain_command
from tunings import tuning_text

sys.path.append(str(Path(__file__).resolve().parents[1] / "stand_in"))
from stand_in import watch

COMMAND_SECONDS = 60
PROGRAM_SECONDS = 20  # nearly all for the driver, which is slow to start many programs at once
TIMED_OUT = 124
TAIL_LINES = 10


class TrialError(Exception):
    """The message says which command or check failed, and how."""


@dataclass(frozen=True)
class Setup:
    autordc: str
    nvcc: str
    cuda_libraries: str
    fewer_headers: str
    features: list[str]
    shared: bool
    tuned: bool
    has_gpu: bool
    build_oracle: bool


class Shell:
    """Runs commands in a seed's folder, with scratch and cache folders that no other seed sees."""

    def __init__(self, folder: Path, setup: Setup, settings: dict[str, str]) -> None:
        self.folder = folder
        private = {"TMPDIR": folder / "tmp", "XDG_CACHE_HOME": folder / "cache", "CUDA_CACHE_PATH": folder / "jit"}
        for path in private.values():
            path.mkdir()
        tools = {"AUTORDC": setup.autordc, "AUTORDC_NVCC": setup.nvcc, "NVCC": setup.nvcc}
        options = {"CUDA_LIBRARIES": setup.cuda_libraries, "FEWER_HEADERS": setup.fewer_headers}
        self.environment = {**os.environ, **private, **tools, **options, **settings}

    def attempt(self, command: str, seconds: int) -> tuple[str, str]:
        """Returns the output, and how the command failed, if it did."""
        # timeout(1) ends the command's children too, which subprocess's own limit does not.
        done = subprocess.run(
            ["timeout", "--kill-after=5", str(seconds), "bash", "-c", command],
            cwd=self.folder,
            env=self.environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            errors="replace",
            check=False,
        )
        outcome = "timed out" if done.returncode == TIMED_OUT else f"exit status {done.returncode}"
        return done.stdout, f"{outcome}: {command}" if done.returncode else ""

    def run(self, command: str, seconds: int = COMMAND_SECONDS) -> str:
        output, failure = self.attempt(command, seconds)
        if failure:
            raise TrialError("\n".join([failure, *output.splitlines()[-TAIL_LINES:]]))
        return output


def feature_names(program: Program) -> str:
    return ", ".join(sorted(set(program.features) - {"plain"}))


def run_trial(seed: int, folder: Path, setup: Setup) -> None:
    program, recipe = write_project(seed, folder, setup.features, setup.shared)
    trial = Trial(seed, program, recipe, Shell(folder, setup, recipe.settings), setup)
    try:
        trial.run()
    except TrialError as error:
        files = [f"{unit.name}.cu in {unit.binary}: {flags}" for unit, flags in recipe.flags.items()]
        settings = [f"{name}={value}" for name, value in recipe.settings.items()]
        settings += [f"AUTORDC_SHARED=on for {library}" for library in sorted(program.lends_all)]
        links = [f"{binary} needs {', '.join(needed)}" for binary, needed in program.links.items() if needed]
        lines = [f"{trial.stage}: {error}", f"features: {feature_names(program)}", *files, *links, *settings]
        raise TrialError("\n".join(lines).replace(" $FEWER_HEADERS", "")) from None


@dataclass
class Trial:
    seed: int
    program: Program
    recipe: Recipe
    shell: Shell
    setup: Setup
    stage: str = ""

    def run(self) -> None:
        # The oracle goes first: when it fails, the generator is at fault and not autordc.
        self.stage = "oracle (a fault of the generator)"
        self.run_all(self.recipe.prebuild)
        expected = self.run_oracle()

        self.stage = "build"
        self.run_all(self.recipe.commands)
        self.stage = "result"
        self.require_none(self.wrong_output(expected) + self.wrong_code() + self.touched_bystanders())

        if self.setup.tuned:
            self.stage = "with random.tuning"
            self.link_tuned(expected)
        elif self.program.edit:
            self.stage = f"after the edit of {self.program.edit.unit.name}.cu"
            self.rebuild(self.program.edit, expected)

    def run_all(self, commands: list[str]) -> None:
        for command in commands:
            self.shell.run(command)

    def require_none(self, complaints: list[str]) -> None:
        if complaints:
            raise TrialError("\n".join(complaints))

    def run_oracle(self) -> str:
        if not self.setup.build_oracle:
            return ""
        self.run_all(oracle_commands(self.program, self.recipe))
        if not self.setup.has_gpu:
            self.require_none(self.wrong_bindings("./oracle"))
            return ""
        output = self.shell.run("./oracle", PROGRAM_SECONDS)
        self.require_none(differences(self.program, with_values(output, known_values(self.program)), output))
        return output

    def link_tuned(self, expected: str) -> None:
        (self.shell.folder / "random.tuning").write_text(tuning_text(self.seed, self.program, self.shell.folder))
        self.shell.environment["AUTORDC_TUNING"] = "random.tuning"
        links = [line for line in self.recipe.commands if line.split()[-1] in self.program.binaries()]
        (self.shell.folder / "tuned.txt").write_text("".join(map(self.shell.run, links)))
        self.require_none(self.wrong_output(expected) + self.wrong_bindings("./app"))

    def rebuild(self, edit: Edit, expected: str) -> None:
        old_code = self.all_device_code()
        self.run_all(self.recipe.rebuild)
        stale = ["edit: the device code is unchanged"] if self.all_device_code() == old_code else []
        self.require_none(self.wrong_output(with_values(expected, edit.expected)) + self.wrong_code() + stale)

    def all_device_code(self) -> list[list[bytes]]:
        """An edit to what a library lends may change only its borrowers' kernels."""
        return [device_code(self.shell.folder / binary) for binary in self.program.binaries()]

    def wrong_output(self, expected: str) -> list[str]:
        if not self.setup.has_gpu:
            return []
        printed, failure = self.shell.attempt("./app", PROGRAM_SECONDS)
        return differences(self.program, expected, printed) + ([failure] if failure else [])

    def wrong_code(self) -> list[str]:
        answers = [(it, it.complaint(self.shell.folder / it.binary)) for it in self.program.inspections]
        complaints = [f"{it.feature}, in {it.binary}: {complaint}" for it, complaint in answers if complaint]
        return complaints + self.wrong_bindings("./app")

    def wrong_bindings(self, program: str) -> list[str]:
        verdict = watch([program], self.shell.folder)
        split = [f"{it.feature}: {fault}" for it in self.program.bindings for fault in verdict.split_faults(it.names)]
        unwatched = [] if verdict.is_watched else [f"the stand-in runtime saw nothing of {program}"]
        return unwatched + verdict.faults + split

    def touched_bystanders(self) -> list[str]:
        complaints = []
        for unit in comparable_bystanders(self.program, self.recipe):
            self.shell.run(plain_command(unit, self.recipe))
            if complaint := lacks_code_of(self.shell.folder / unit.binary, self.shell.folder / f"{unit.name}.plain.o"):
                complaints.append(f"bystander, in {unit.binary}: {complaint}")
        return complaints
