"""Links seeded lines with each real linker, plainly and through the hook, and compares what the two take."""

import argparse
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from lines import POOL_SIZE, LinkLine

sys.path.append(str(Path(__file__).resolve().parents[1] / "e2e"))
from modules import holders, inlined
from summary import leave_notes

IMPORTERS = range(3)  # The rest of the pool shares nothing.
CUDA_SOURCE = """
__device__ float add_offset(float x);
__global__ void kernel_{n}(float* p) {{ p[0] = {value}; }}
extern "C" {{ extern char leave_{n}; char is_cuda_{n} = 1; void* enter_{n} = &leave_{n}; }}
"""
PROVIDER_SOURCE = "__device__ float add_offset(float x) { return x + 42; }\n"
# mold's --trace lists the members that it does not take, too.
TRACE_OPTIONS = {"bfd": ["-t", "-t"], "gold": ["-t"], "lld": ["-t"], "mold": ["--print-map"]}


class MismatchError(Exception):
    pass


def output_of(*words: str | Path, folder: Path) -> str:
    return subprocess.run(words, cwd=folder, check=True, capture_output=True, text=True).stdout


def compile_pool(autordc: str, pool: Path) -> None:
    sources = {"provider.cu": PROVIDER_SOURCE}
    for number in range(POOL_SIZE):
        value = "add_offset(p[1])" if number in IMPORTERS else "p[1]"
        sources[f"cuda_{number}.cu"] = CUDA_SOURCE.format(n=number, value=value)
    for name, text in sources.items():
        (pool / name).write_text(text)
    output_of(autordc, "-arch=sm_90", "-Xcompiler", "-fPIC", "-c", *sources, folder=pool)
    output_of("ar", "rcs", "libprovider.a", "provider.o", folder=pool)

    # These stand for the device link in a plain link, and for the runtime in both. Nothing is run.
    wanted = sorted(set(re.findall(r"U (_*cuda\w+)", output_of("nm", *pool.glob("*.o"), folder=pool))))
    for name, is_for_device_link in (("device_link", True), ("runtime", False)):
        chosen = [symbol for symbol in wanted if ("LinkedBinary" in symbol) == is_for_device_link]
        (pool / f"{name}.c").write_text("".join(f"void {symbol}(void) {{}}\n" for symbol in chosen))
        output_of("gcc", "-c", "-fPIC", f"{name}.c", folder=pool)


def link(folder: Path, linker: str, words: list[str], *before: str | Path) -> subprocess.CompletedProcess[str]:
    line = ["gcc", *before, f"-fuse-ld={linker}", *[f"-Wl,{word}" for word in words]]
    line += ["-Wl,--unresolved-symbols=ignore-all,--allow-shlib-undefined"]
    environment = os.environ | {"AUTORDC_LOG": str(folder / "log")}
    return subprocess.run(line, cwd=folder, env=environment, capture_output=True, text=True, check=False)


def member_names(text: str) -> set[str]:
    return set(re.findall(r"\bcuda_\d+(?=\.o\b)", text))


def contents(binary: Path) -> tuple[list[str], list[str]]:
    """Its objects, in their order, and its libraries."""
    objects = re.findall(r" [DdBb] is_(\w+)", output_of("nm", "-n", binary, folder=binary.parent))
    return objects, re.findall(r"NEEDED.*\[(.*shared.*)\]", output_of("readelf", "-d", binary, folder=binary.parent))


def require_same(what: str, ours: object, theirs: object) -> None:
    if ours != theirs:
        raise MismatchError(f"{what}: {ours} through the hook, and {theirs} without")


def compare(line: LinkLine, folder: Path, pool: Path, hook: str) -> bool:
    """False if the linker itself refuses the line."""
    runtime = pool / "runtime.o"
    traced = line.words + TRACE_OPTIONS[line.linker]
    plain = link(folder, line.linker, traced, runtime, pool / "device_link.o", "-o", "plain")
    if plain.returncode != 0:
        return False

    hooked = link(folder, line.linker, [*line.words, str(pool / "libprovider.a")], runtime, hook, "-o", "hooked")
    if hooked.returncode != 0 or "autordc" in hooked.stderr:
        raise MismatchError(hooked.stderr)
    objects, libraries = contents(folder / "plain")
    require_same("the objects and libraries", contents(folder / "hooked"), (objects, libraries))

    # Where it has asked, the log has the hook's own view. A whole archive leaves no choice.
    log = (folder / "log").read_text() if (folder / "log").exists() else ""
    if not line.features & {"whole archive", "members of one name"}:
        taken = member_names("\n".join(re.findall("the linker takes .*", log)))
        require_same("the members in the trace", taken, member_names(plain.stdout + plain.stderr))

    binary = str(folder / "hooked")
    for number in range(POOL_SIZE):
        kernel = f"kernel_{number}"
        is_ready = inlined(binary, kernel, "add_offset") if holders(binary, kernel) else False
        require_same(f"whether {kernel} has its code", is_ready, f"cuda_{number}" in objects)
    return True


def attempt(seed: int, linker: str, pool: Path, hook: str, keep: Path | None) -> str:
    with tempfile.TemporaryDirectory(prefix=f"autordc-line{seed}-") as name:
        line = LinkLine(seed, linker, pool, Path(name))
        try:
            return "agreed" if compare(line, Path(name), pool, hook) else "refused by the linker"
        except MismatchError as error:
            print(f"seed {seed} with {linker}: {error}\n    {' '.join(line.words)}", flush=True)
            if keep:
                shutil.copytree(name, keep / f"{seed}-{linker}", dirs_exist_ok=True)
            return "failed"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("autordc", type=os.path.abspath)
    parser.add_argument("--seeds", type=int, default=20, metavar="COUNT")
    parser.add_argument("--first", type=int, default=1, metavar="SEED")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="copy each failing line's folder there")
    parser.add_argument("-j", "--jobs", type=int, default=len(os.sched_getaffinity(0)), metavar="N")
    options = parser.parse_args()

    is_good = True
    with tempfile.TemporaryDirectory(prefix="autordc-pool-") as name, ThreadPoolExecutor(options.jobs) as threads:
        pool = Path(name)
        os.environ["AUTORDC_CACHE_DIR"] = str(pool / "cache")
        compile_pool(options.autordc, pool)
        hook = output_of(options.autordc, "link-flags", folder=pool).strip()
        for linker in TRACE_OPTIONS:
            if not shutil.which(f"ld.{linker}"):
                print(f"{linker}: skipped, as it is not installed")
                leave_notes([f"link-lines part needs ld.{linker}"])
                continue
            seeds = range(options.first, options.first + options.seeds)
            attempts = [threads.submit(attempt, seed, linker, pool, hook, options.keep) for seed in seeds]
            outcomes = Counter(future.result() for future in attempts)
            print(f"{linker}: " + ", ".join(f"{count} {outcome}" for outcome, count in sorted(outcomes.items())))
            is_good &= not outcomes["failed"] and outcomes["agreed"] > 0
    return 0 if is_good else 1


if __name__ == "__main__":
    sys.exit(main())
