"""tidy.py CLANG_TIDY BUILD_FOLDER SOURCE...: runs clang-tidy on each source, most of them in batches.

Most of a file's time goes to its headers, so files are joined into one text. They are not included, as some checks look
only at the main file. A batch can only clear its files: each one that it blames is checked again alone, and only that
is reported. So two files may have the same private name, which costs a little time.
"""

import json
import os
import re
import subprocess
import sys
import tempfile
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

LARGEST_BATCH = 20

# A macro would reach into the next file, and that file's use of a name would hide that a declaration of it is unused.
AFFECTS_OTHER_FILES = re.compile(r"^\s*(#\s*(define|undef|pragma)\b|using [\w:]+;|namespace \w+ =)", re.MULTILINE)


class Tidy:
    def __init__(self, program: str, build: Path) -> None:
        # The unit tests are a unity build, so they get another file's flags, which lack their one definition.
        self.command = [program, "-p", str(build), "--quiet", "--extra-arg=-w", '--extra-arg=-DAUTORDC_FIXTURES="."']

    def run(self, source: Path, *options: str) -> subprocess.CompletedProcess[str]:
        command = [*self.command, *options, str(source)]
        return subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, errors="replace")

    def run_with_text(self, source: Path, text: str) -> subprocess.CompletedProcess[str]:
        """The text takes the source's place, and so has its flags, its folder and its configuration."""
        with tempfile.TemporaryDirectory() as folder:
            joined = Path(folder, "joined.cpp")
            joined.write_text(text)
            replacement = {"type": "file", "name": str(source), "external-contents": str(joined)}
            overlay = Path(folder, "overlay.json")
            overlay.write_text(json.dumps({"version": 0, "use-external-names": False, "roots": [replacement]}))
            return self.run(source, f"--vfsoverlay={overlay}", "--extra-arg=-ferror-limit=0")

    def blame(self, batch: list[Path]) -> list[Path]:
        lines = [(source, line) for source in batch for line in source.read_text().split("\n")]
        result = self.run_with_text(batch[0], "\n".join(line for _, line in lines))
        if result.returncode == 0:
            return []

        numbers = re.findall(rf"^{re.escape(str(batch[0]))}:(\d+):\d+: error:", result.stdout, re.MULTILINE)
        blamed = {lines[int(number) - 1][0] for number in numbers}
        # With no line to go by, the fault is in a header, or clang-tidy crashed.
        return sorted(blamed) or batch

    def passes_alone(self, source: Path) -> bool:
        result = self.run(source)
        if result.returncode != 0:
            print(result.stdout or f"{source}: clang-tidy ended with status {result.returncode}\n", end="", flush=True)
        return result.returncode == 0

    def passes(self, batch: list[Path]) -> bool:
        if len(batch) <= 1:
            return all(self.passes_alone(source) for source in batch)

        blamed = self.blame(batch)
        if not blamed:
            return True

        verdicts = [self.passes_alone(source) for source in blamed]
        # An error keeps the checks from seeing all of the text, so the others are not cleared yet.
        verdicts.append(self.passes([source for source in batch if source not in blamed]))
        return all(verdicts)


def read_flags(build: Path) -> dict[Path, str]:
    entries = json.loads((build / "compile_commands.json").read_text())
    return {Path(entry["file"]).resolve(): entry["command"].partition(" -o ")[0] for entry in entries}


def make_batches(sources: list[Path], flags: dict[Path, str]) -> list[list[Path]]:
    """The largest come first, so that no core is left with one at the end."""
    batches = []
    groups = defaultdict(list)
    for source in sources:
        if AFFECTS_OTHER_FILES.search(source.read_text()):
            batches.append([source])
        else:
            groups[source.parent, flags.get(source)].append(source)

    for group in groups.values():
        batches += [group[start : start + LARGEST_BATCH] for start in range(0, len(group), LARGEST_BATCH)]
    return sorted(batches, key=len, reverse=True)


def main() -> int:
    program, build, *sources = sys.argv[1:]
    batches = make_batches([Path(source).resolve() for source in sources], read_flags(Path(build)))
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        verdicts = list(pool.map(Tidy(program, Path(build)).passes, batches))
    return 0 if all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
