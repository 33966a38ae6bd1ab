"""Fill the wheel from the CMake build in AUTORDC_BUILD_DIR, by default build/, and tag it by what the program needs."""

import contextlib
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

NEEDS_SCRIPT = Path(__file__).parents[1] / "portable/needs.cmake"
# The processors that CUDA 12 and later run on, by their numbers in an ELF header.
MACHINES = {21: "ppc64le", 62: "x86_64", 183: "aarch64"}


def warn(text: str) -> None:
    """pip hides a backend's output unless it is given -v, so the terminal is told too."""
    sys.stderr.write(text)
    terminal = Path("/dev/tty")
    if terminal.is_char_device() and not sys.stderr.isatty():
        with contextlib.suppress(OSError):
            terminal.write_text(f"\n{text}")


def machine_of(program: Path) -> str:
    """In a cross build, it is not the machine that makes the wheel."""
    with program.open("rb") as file:
        number = int.from_bytes(file.read(20)[18:], "little")
    if number not in MACHINES:
        raise RuntimeError(f"{program} is for none of {', '.join(MACHINES.values())}")
    return MACHINES[number]


def platform_tag(program: Path) -> str:
    """manylinux, at the newest glibc that the program asks for, if it needs no other library."""
    needs = subprocess.run(["cmake", f"-DPROGRAM={program}", "-P", NEEDS_SCRIPT], capture_output=True, text=True)
    if needs.returncode != 0:
        raise RuntimeError(f"cannot tell what {program} needs:\n{needs.stderr}")
    if needs.stderr:
        warn(needs.stderr)
    if glibc := re.search(r"glibc 2\.(\d+)", needs.stdout):
        return f"manylinux_2_{glibc[1]}_{machine_of(program)}"
    return f"linux_{machine_of(program)}"


class InstalledTreeHook(BuildHookInterface[Any]):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        build = Path(os.environ.get("AUTORDC_BUILD_DIR", Path(self.root).parents[1] / "build"))
        if not (build / "autordc").is_file():
            raise FileNotFoundError(f"there is no autordc in {build}: build it first, or set AUTORDC_BUILD_DIR")
        self.tree = Path(tempfile.mkdtemp())
        subprocess.run(["cmake", "--install", build, "--prefix", self.tree, "--strip"], check=True)
        program = self.tree / "bin/autordc"
        # A wheel cannot hold links, so libexec stays out, and the program makes its hook on first use.
        build_data["shared_scripts"] = {str(program): "autordc"}
        build_data["shared_data"] = {
            str(file): str(file.relative_to(self.tree)) for file in self.tree.glob("share/**/*") if file.is_file()
        }
        build_data["pure_python"] = False
        build_data["tag"] = f"py3-none-{platform_tag(program)}"

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        shutil.rmtree(self.tree)
