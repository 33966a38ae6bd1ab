"""stand_in.py COMMAND...: runs a CUDA program with no GPU, and fails if a stub or a shadow is bound to nothing.

No kernel runs, so the program's output and exit status mean nothing. A stripped program with the static runtime cannot
be watched, and then the status is 77. STAND_IN_CC names the C compiler, if the program is for another processor.
"""

import os
import resource
import subprocess
import sys
import tempfile
import zlib
from dataclasses import dataclass
from pathlib import Path

from bindings import Binding, Process

SOURCES = Path(__file__).resolve().parent
LIBRARIES = SOURCES.parents[1] / "build" / "stand-in"
SECONDS = 10  # A program may wait for ever for a kernel's result.
NOT_LOADED = 127
UNWATCHED = 77


@dataclass
class Verdict:
    faults: list[str]
    used: set[Binding]
    is_watched: bool


def library() -> Path:
    """Built once for all tests, which may ask for it side by side."""
    compiler = os.environ.get("STAND_IN_CC", "gcc")
    text = b"".join(source.read_bytes() for source in sorted(SOURCES.glob("*.[ch]")))
    path = LIBRARIES / f"{Path(compiler).name}-{zlib.crc32(text):08x}.so"
    if not path.exists():
        LIBRARIES.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=LIBRARIES) as folder:
            draft = Path(folder, path.name)
            options = ["-std=gnu2x", "-Wall", "-Wextra", "-shared", "-fPIC"]
            subprocess.run([compiler, *options, *SOURCES.glob("*.c"), "-o", draft], check=True)
            draft.replace(path)
    return path


def loader_faults(done: subprocess.CompletedProcess[str]) -> list[str]:
    lacks_driver = "libcuda.so" in done.stderr
    return [done.stderr.strip()] if done.returncode == NOT_LOADED and not lacks_driver else []


def watch(command: list[str], folder: Path | None = None) -> Verdict:
    with tempfile.TemporaryDirectory() as traces:
        settings = [f"LD_AUDIT={library()}", f"STAND_IN_TRACE={traces}"]
        done = subprocess.run(
            ["timeout", "--signal=KILL", str(SECONDS), "env", *settings, *command],
            cwd=folder,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            check=False,
        )
        processes = [Process(trace) for trace in Path(traces).glob("*.trace")]
    faults = {fault for process in processes for fault in process.faults}
    used = {binding for process in processes for binding in process.used}
    return Verdict(loader_faults(done) + sorted(faults), used, is_watched=bool(processes))


if __name__ == "__main__":
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    verdict = watch(sys.argv[1:])
    if verdict.faults:
        sys.exit("\n".join(verdict.faults))
    sys.exit(0 if verdict.is_watched else UNWATCHED)
