#!/usr/bin/env python3
"""Edit a file at random, and hold each compile that has a cache against one that has none.

Both must end alike, print the same, and leave the same files, byte for byte.
A seed chooses the options, the code and the edits.
"""

import argparse
import concurrent.futures
import os
import random
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "e2e"))
from run import LIGHT_HEADERS  # noqa: E402

# In a snippet, @ stands for its own number, and each $ for a digit that an edit may change.
DEVICE_SNIPPETS = [
    "__global__ void plain@(int* p) {\n  p[0] = $;\n  p[1] = p[2] * $;\n}",
    "__global__ void __launch_bounds__(32 * $) bounded@(int* p) { *p = $; }",
    "__global__ void __maxnreg__(3$) capped@(int* p) { *p = $; }",
    "__global__ void rolled@(int* p) {\n#pragma unroll $\n  for (int i = 0; i < p[0]; ++i) p[i + 1] += i;\n}",
    "__global__ void noisy@(int* p) {\n  int never_used$;\n  *p = $;\n}",
    "__global__ void placed@(int* p) { *p = __LINE__ + $; }",
    "namespace {\n__device__ int hidden@ = $;\n__global__ void private@(int* p) { *p = hidden@++; }\n}\n"
    "void run@(int* p) { private@<<<1, $>>>(p); }",
    "template <int N>\n__global__ void sized@(int* p) { *p = N + $; }\nvoid run@(int* p) { sized@<$><<<1, 1>>>(p); }",
    "__device__ int lent@(int x) {\n  int table[] = {$, $, $};\n  return table[x];\n}",
    "__device__ int borrowed@(int);\n__global__ void borrower@(int* p) { *p = borrowed@($); }",
    "extern __device__ int outside@;\n__global__ void reader@(int* p) { *p = outside@ + $; }",
    "__host__ __device__ int both@(int x) { return x * $; }\n__global__ void user@(int* p) { *p = both@(*p); }",
    "struct V@ {\n  int a;\n  __device__ V@(int x) : a(x) {}\n  __device__ V@ operator+(V@ b) { return a + b.a; }\n};\n"
    "__global__ void summed@(int* p) { *p = (V@(*p) + V@($)).a; }",
    "extern \"C\" __host__ __device__ void fail@(int, const char*);\n"
    "__global__ void asserted@(int* p) { fail@(__builtin_LINE (), __extension__ __PRETTY_FUNCTION__); }",
    "__global__ void sided@(int* p) {\n#ifdef __CUDA_ARCH__\n  *p = $;\n#endif\n}",
]
HOST_SNIPPETS = [
    "int host@(int x) {\n  return x * $ +\n    $;\n}",
    'const char* text@() { return "a  ( $ ) , b"; }',
    'const char* raw@() {\n  return R"x(one $\n\n# 7 "other"\n#if 0\n$ two\n#endif\n)x";\n}',
    "bool warned@(int a, unsigned b) {\n  return a < b + $;\n}",
    "#ifndef __CUDA_ARCH__\nint only_host@() { return $; }\n#endif",
]
# Each of these keeps some step from being reused, so few seeds have one.
RARE_SNIPPETS = [
    "__host__ __device__ int line@(int n = __builtin_LINE()) { return n; }\n"
    "__global__ void where@(int* p) { *p = line@(); }\nint where_on_host@() { return line@() + $; }",
    'asm(".section .rodata\\nblob@: .incbin \\"data.bin\\"\\n.text");',
    "int broken@() { return missing$; }",
    "extern __device__ int twice@;\n__device__ int twice@ = $;",
]

# Without -objtemp or -keep, debug information names a scratch folder, which is another in each compile.
NAMED = ["-objtemp", "-frandom-seed=1"]
OPTIONS = [
    ["-O2"],
    ["-O2", "-Xcompiler", "-Wall"],
    ["-O1", "-MD", "-Xcompiler", "-Wall,-fPIC", *NAMED],
    ["-g", *NAMED],
    ["-G", *NAMED],
    ["-O2", "-lineinfo", *NAMED],
    ["-O2", "-keep", "-frandom-seed=1"],
    ["-O2", "-Xptxas", "-warn-spills", "-gencode", "arch=compute_80,code=sm_80"],
    ["-O2", "-dc", "--autordc-explicit-rdc=optimize"],
    ["-Xcompiler", "-fsanitize=undefined", *NAMED],
    ["-Xcompiler", "--coverage,-frandom-seed=1", *NAMED],
]


class Project:
    def __init__(self, rng: random.Random) -> None:
        self.rng, self.count, self.history = rng, 0, []
        self.files = {"app.cu": ['#include "app.cuh"'], "app.cuh": ["// A header."], "data.bin": ["1"]}
        for snippets in (DEVICE_SNIPPETS, HOST_SNIPPETS, DEVICE_SNIPPETS + HOST_SNIPPETS):
            self.add_code(snippets)

    def digit(self, _match: re.Match[str] | None = None) -> str:
        return str(self.rng.randint(2, 8))

    def place(self) -> tuple[list[str], int]:
        lines = self.files[self.rng.choice(["app.cu", "app.cu", "app.cuh"])]
        return lines, self.rng.randrange(len(lines))

    def add_code(self, snippets: list[str] | None = None) -> None:
        self.count += 1
        snippet = self.rng.choice(snippets or DEVICE_SNIPPETS + HOST_SNIPPETS + RARE_SNIPPETS)
        self.place()[0].extend(snippet.replace("@", f"_{self.count}").replace("$", "$2").split("\n"))

    def change_digit(self) -> None:
        places = [(lines, at) for lines in self.files.values() for at, line in enumerate(lines) if "$" in line]
        lines, at = self.rng.choice(places)
        lines[at] = re.sub(r"(?<=\$)\d", self.digit, lines[at])

    def add_lines(self) -> None:
        lines, at = self.place()
        lines[at:at] = self.rng.choice([["// A comment."], [""], ["/*", " * A long one.", " */"] * 4])

    def add_comment_to_line(self) -> None:
        lines, at = self.place()
        lines[at] = self.rng.choice(
            [lines[at] + "  // Why.", lines[at].replace("(", "(/* what */", 1), "  " + lines[at]]
        )

    def change_data(self) -> None:
        self.files["data.bin"] = [self.digit()]

    def undo(self) -> None:
        self.files = self.rng.choice(self.history)

    def edit(self) -> str:
        self.history.append({name: list(lines) for name, lines in self.files.items()})
        edits = [
            self.change_digit,
            self.add_lines,
            self.add_comment_to_line,
            self.add_code,
            self.change_data,
            self.undo,
        ]
        chosen = self.rng.choices(edits, [5, 4, 2, 2, 1, 1])[0]
        chosen()
        return chosen.__name__

    def write(self, folder: Path) -> None:
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
        for name, lines in self.files.items():
            (folder / name).write_text("\n".join(lines).replace("$", "") + "\n")
            os.utime(folder / name, (0, 0))


def compile_in(folder: Path, project: Project, command: list[str], environment: dict[str, str]) -> dict[str, object]:
    project.write(folder)
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True, timeout=300)
    results = {path.name: path.read_bytes() for path in folder.iterdir() if path.suffix != ".gcno"}
    results["the notes for gcov"] = (folder / "app.gcno").exists()  # They hold the time.
    messages = re.sub(r"autordc-scratch\.\w+/\d+", "scratch", done.stdout + done.stderr)
    return results | {"the status": done.returncode, "the messages": messages}


def try_seed(options: argparse.Namespace, seed: int) -> tuple[str | None, int]:
    """What went wrong, if anything, and how many steps the cache has spared."""
    rng = random.Random(seed)
    flags = OPTIONS[seed % len(OPTIONS)]
    command = [options.autordc, "-arch=sm_90", *flags, "-c", "app.cu", *options.flag]
    project = Project(rng)

    with tempfile.TemporaryDirectory() as name:
        root = Path(name)
        environment = os.environ | {"XDG_CACHE_HOME": str(root / "cache"), "AUTORDC_LOG": str(root / "log")}
        if not options.real_headers:
            environment["INCLUDES"] = LIGHT_HEADERS
        compile_in(root / "work", project, command, environment)

        edits = []
        for _ in range(options.edits):
            edits.append(project.edit())
            cached = compile_in(root / "work", project, command, environment)
            fresh = compile_in(root / "work", project, command, environment | {"AUTORDC_CACHE_SIZE": "0"})
            differing = [what for what in cached | fresh if cached.get(what) != fresh.get(what)]
            if differing:
                return (
                    f"seed {seed}, {' '.join(flags)}: after {', '.join(edits)}, these differ: {', '.join(differing)}",
                    0,
                )
        return None, (root / "log").read_text().count("] cached: ")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("autordc", type=os.path.abspath)
    parser.add_argument("--seeds", default="0-10", help="FIRST-LAST")
    parser.add_argument("--edits", type=int, default=8, help="for each seed")
    parser.add_argument(
        "--flag", action="append", default=[], help="one more for each compile, such as --flag=-ccbin=clang++"
    )
    parser.add_argument("--real-headers", action="store_true", help="leave out none of the toolkit's headers")
    parser.add_argument("-j", type=int, default=os.cpu_count())
    options = parser.parse_args()

    first, last = map(int, options.seeds.split("-"))
    with concurrent.futures.ThreadPoolExecutor(options.j) as pool:
        results = list(pool.map(lambda seed: try_seed(options, seed), range(first, last + 1)))

    problems = [problem for problem, _ in results if problem]
    hits = sum(count for _, count in results)
    print(*problems, f"{len(results)} seeds, {len(problems)} failed; {hits} steps came from the cache", sep="\n")
    return 1 if problems or hits == 0 else 0


if __name__ == "__main__":
    sys.exit(main())
