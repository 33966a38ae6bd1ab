#!/usr/bin/env python3
"""Time autordc's own work on files with many device variables: many_variables.py COMPILER [COUNT...]

The time is the CPU time of autordc's own process, without the tools that it runs.
It should grow no faster than the count.
"""

import os
import sys
import tempfile
from pathlib import Path

KERNEL = "__global__ void kernel(int* p) { *p = n0::v0; }\n"


def sources(count: int) -> dict[str, str]:
    def each(line: str) -> str:
        return "".join(line.replace("@", str(number)) + "\n" for number in range(count))

    setter = "void set(int x) {\n" + each("cudaMemcpyToSymbol(n@::v@, &x, sizeof x);") + "}\n"
    return {
        "own.cuh": each("namespace n@ { __device__ int v@; }"),
        "extern.cuh": each("namespace n@ { extern __device__ int v@; }") + each("extern __device__ const int c@;"),
        "owner.cu": f'#include "own.cuh"\n{setter}int main() {{}}\n',
        "user.cu": f'#include "extern.cuh"\n{KERNEL}',
    }


def own_seconds(compiler: str, arguments: str) -> float:
    quiet = [(os.POSIX_SPAWN_OPEN, stream, os.devnull, os.O_WRONLY, 0) for stream in (1, 2)]
    environment = os.environ | {"AUTORDC_CACHE_DIR": os.path.abspath("cache")}
    process = os.posix_spawn(compiler, [compiler, *arguments.split()], environment, file_actions=quiet)

    # Until it is reaped, /proc still tells its own time from its children's.
    os.waitid(os.P_PID, process, os.WEXITED | os.WNOWAIT)
    fields = Path(f"/proc/{process}/stat").read_text().rpartition(")")[2].split()
    if os.waitpid(process, 0)[1] != 0:
        sys.exit(f"failed: {arguments}")
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


compiler = os.path.abspath(sys.argv[1])
for count in map(int, sys.argv[2:] or ["2000", "20000"]):
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        for name, text in sources(count).items():
            Path(name).write_text(text)
        commands = ["-c owner.cu", "-c user.cu", "explain owner.o user.o"]
        print(f"{count}: " + ", ".join(f"{command} {own_seconds(compiler, command):.2f} s" for command in commands))
