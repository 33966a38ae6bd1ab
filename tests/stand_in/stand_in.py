"""Runs a CUDA program with no GPU, and fails if a stub or a shadow is bound to nothing.

No kernel runs, so the program's output and exit status mean nothing. A stripped program with the static runtime cannot
be watched, and then the status is 77. An Arm program on another processor runs under qemu.
"""

import argparse
import platform
import resource
import subprocess
import sys
import tempfile
import zlib
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

from bindings import Process, Use

SOURCES = Path(__file__).resolve().parent
LIBRARIES = SOURCES.parents[1] / "build" / "stand-in"
SECONDS = 10  # A program may wait for ever for a kernel's result.
NOT_LOADED = 127
UNWATCHED = 77
ARM = "aarch64-linux-gnu"


@dataclass
class Verdict:
    faults: list[str]
    uses: set[Use]
    is_watched: bool

    def split_faults(self, names: Sequence[str]) -> list[str]:
        """The program must use a symbol that has each of these names in it, and one module must serve all such uses."""
        servers = []
        for name in names:
            uses = [use for use in self.uses if any(name in binding.name for binding in use)]
            if not uses:
                return [f"the program does not use {name}"]
            servers += [{binding.module for binding in use} for use in uses]
        return [] if set.intersection(*servers) else [f"the uses of {', '.join(names)} go to different modules"]


def needs_qemu(program: Path) -> bool:
    if platform.machine() == "aarch64" or not program.is_file():
        return False
    with program.open("rb") as file:
        header = file.read(20)
    return header.startswith(b"\x7fELF") and header[18:] == b"\xb7\0"


def library(compiler: str) -> Path:
    """Built once for all tests, which may ask for it side by side."""
    text = b"".join(source.read_bytes() for source in sorted(SOURCES.glob("*.[ch]")))
    path = LIBRARIES / f"{Path(compiler).name}-{zlib.crc32(text):08x}.so"
    if not path.exists():
        LIBRARIES.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=LIBRARIES) as folder:
            draft = Path(folder, path.name)
            options = ["-D_GNU_SOURCE", "-Wall", "-Wextra", "-shared", "-fPIC"]
            subprocess.run([compiler, *options, *SOURCES.glob("*.c"), "-o", draft], check=True)
            draft.replace(path)
    return path


def loader_faults(done: subprocess.CompletedProcess[str]) -> list[str]:
    lacks_driver = "libcuda.so" in done.stderr
    return [done.stderr.strip()] if done.returncode == NOT_LOADED and not lacks_driver else []


def watch(command: list[str], folder: Path | None = None, dropped: Collection[str] = ()) -> Verdict:
    with tempfile.TemporaryDirectory() as traces:
        if needs_qemu(Path(folder or ".", command[0])):
            launcher = ["qemu-aarch64", "-L", f"/usr/{ARM}", "-E", f"LD_AUDIT={library(f'{ARM}-gcc')}"]
        else:
            launcher = [f"LD_AUDIT={library('gcc')}"]
        done = subprocess.run(
            ["timeout", "--signal=KILL", str(SECONDS), "env", f"STAND_IN_TRACE={traces}", *launcher, *command],
            cwd=folder,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            check=False,
        )
        processes = [Process(trace, dropped) for trace in Path(traces).glob("*.trace")]
    faults = {fault for process in processes for fault in process.faults}
    uses = {use for process in processes for use in process.uses}
    return Verdict(loader_faults(done) + sorted(faults), uses, is_watched=bool(processes))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--one-module", metavar="NAME,...", help="all uses of these symbols must go to one module")
    parser.add_argument("--dropped", default="", metavar="NAME,...", help="what the link is meant to leave out")
    parser.add_argument("command", nargs=argparse.REMAINDER)
    options = parser.parse_args()
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    verdict = watch(options.command, dropped=options.dropped.split(","))
    faults = verdict.faults + (verdict.split_faults(options.one_module.split(",")) if options.one_module else [])
    if faults:
        sys.exit("\n".join(faults))
    return 0 if verdict.is_watched else UNWATCHED


if __name__ == "__main__":
    sys.exit(main())
