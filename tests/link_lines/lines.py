"""Makes a seed's host objects, libraries, scripts and link line.

Every object defines a symbol `is_NAME`, so the output shows which were taken. The CUDA objects come from a pool that
is compiled once: number N defines `enter_N`, and refers to `leave_N`. The seed decides who else has or needs those.
"""

import platform
import random
import subprocess
from collections.abc import Callable
from pathlib import Path

POOL_SIZE = 5
SYMBOLS = [f"{stem}_{number}" for stem in ("enter", "leave", "host") for number in range(POOL_SIZE)]


class LinkLine:
    def __init__(self, seed: int, linker: str, pool: Path, folder: Path) -> None:
        self.rng, self.linker, self.folder = random.Random(seed), linker, folder
        self.count = 0
        self.first_words = ["-L."]
        self.features: set[str] = set()

        members = [str(pool / f"cuda_{number}.o") for number in range(POOL_SIZE)]
        members += [self.host_object() for _ in range(self.rng.randint(4, 9))]
        self.rng.shuffle(members)
        parts = self.rng.randint(2, 4)
        libraries = [self.library(members[part::parts]) for part in range(parts)]

        items = libraries + [it for it in self.rng.choices(libraries, k=3) if "--whole-archive" not in it]
        items += [self.shared_library() for _ in range(self.rng.randint(0, 2))]
        self.rng.shuffle(items)
        main = self.assemble(["main"], self.rng.sample(SYMBOLS, 3) + [f"enter_{self.rng.randrange(POOL_SIZE)}"])
        items.insert(self.rng.choice([0, 0, 1]), [main])
        self.words = [word for item in self.gathered(items) for word in item]
        self.words = self.first_words + self.roots() + self.words

    def name(self, stem: str) -> str:
        self.count += 1
        return f"{stem}{self.count}"

    def tool(self, *words: str) -> None:
        subprocess.run(words, cwd=self.folder, check=True, capture_output=True)

    def sometimes(self, feature: str, chance: float) -> bool:
        if self.rng.random() >= chance:
            return False
        self.features.add(feature)
        return True

    def assemble(self, defined: list[str], needed: list[str], weak: bool = False, path: str = "") -> str:
        name = self.name("host")
        lines = [".data", f".globl is_{name}", f"is_{name}: .quad 0"]
        lines += [f"{'.weak' if weak else '.globl'} {symbol}\n{symbol}: .quad 0" for symbol in defined]
        lines += [f".quad {symbol}" for symbol in needed if symbol not in defined]
        (self.folder / f"{name}.s").write_text("\n".join([*lines, '.section .note.GNU-stack,""', ""]))
        self.tool("as", f"{name}.s", "-o", path or f"{name}.o")
        return path or f"{name}.o"

    def host_object(self) -> str:
        path = ""
        if self.sometimes("members of one name", 0.2):
            path = f"{self.name('folder')}/cuda_{self.rng.randrange(POOL_SIZE)}.o"
            (self.folder / path).parent.mkdir()
        defined, needed = (self.rng.sample(SYMBOLS, self.rng.randint(1, 2)) for _ in range(2))
        return self.assemble(defined, needed, self.sometimes("weak definitions", 0.8), path)

    def shared_library(self) -> list[str]:
        name = f"lib{self.name('shared')}.so"
        source = self.assemble(self.rng.sample(SYMBOLS, 1), self.rng.sample(SYMBOLS, 2))
        self.tool("ld", "-shared", source, "-o", name)
        return ["--as-needed" if self.sometimes("as needed", 0.6) else "--no-as-needed", f"./{name}", "--as-needed"]

    def library(self, members: list[str]) -> list[str]:
        if self.linker != "bfd" and self.sometimes("start-lib", 0.1):
            return ["--start-lib", *members, "--end-lib"]

        stem = self.name("lib")[3:]
        folder = self.name("libraries")
        (self.folder / folder).mkdir()
        path = f"{folder}/lib{stem}.a"
        if self.sometimes("thin", 0.15):
            self.tool("ar", "qcsT", path, *members)
        elif self.linker in ("bfd", "gold") and self.sometimes("nested thin", 0.2):
            self.tool("ar", "qcs", f"{folder}/inner.a", *members)
            self.tool("ar", "qcsT", path, f"{folder}/inner.a")
        elif self.linker in ("lld", "mold") and self.sometimes("no index", 0.2):
            self.tool("ar", "qcS", path, *members)
        else:
            self.tool("ar", "qcs", path, *members)

        if self.sometimes("whole archive", 0.05):
            return ["--whole-archive", path, "--no-whole-archive"]
        return self.searched_for(stem, folder) if self.sometimes("-l", 0.5) else [path]

    def searched_for(self, stem: str, folder: str) -> list[str]:
        if platform.machine() == "x86_64" and self.linker != "lld" and self.sometimes("other machine", 0.3):
            (self.folder / f"{folder}32").mkdir()
            (self.folder / "narrow.s").write_text("".join(f".globl {name}\n{name}:\n" for name in SYMBOLS))
            self.tool("as", "--32", "narrow.s", "-o", "narrow.o")
            self.tool("ar", "qcs", f"{folder}32/lib{stem}.a", "narrow.o")
            self.first_words.append(f"-L{folder}32")

        if self.sometimes("sysroot", 0.3):
            mark = self.rng.choice(["=", "$SYSROOT"] if self.linker in ("bfd", "mold") else ["="])
            self.first_words += ["--sysroot=/", f"-L{mark}{self.folder / folder}"]
        elif self.linker in ("bfd", "lld") and self.sometimes("SEARCH_DIR", 0.3):
            return [self.script(f'SEARCH_DIR("{folder}") INPUT(-l{stem})')]
        else:
            self.first_words.append(f"-L{folder}")
        return [f"-l{stem}"]

    def script(self, text: str) -> str:
        name = f"{self.name('script')}.ld"
        (self.folder / name).write_text(f"/* generated */\n{text}\n")
        return name

    def gathered(self, items: list[list[str]]) -> list[list[str]]:
        """Puts some neighbours into a group or a script, which may then go into another script."""
        makers: dict[str, Callable[[list[str]], list[str]]] = {
            "group": lambda words: ["--start-group", *words, "--end-group"],
            "GROUP": lambda words: [self.script(f"GROUP({' '.join(words)})")],
            "INPUT": lambda words: [self.script(f"INPUT({' '.join(words)})")],
        }
        for feature, make in makers.items():
            start = self.rng.randrange(len(items))
            span = items[start : start + self.rng.randint(1, 3)]
            if all(len(item) == 1 for item in span) and self.sometimes(feature, 0.5):
                items[start : start + len(span)] = [make([item[0] for item in span])]
        return items

    def roots(self) -> list[str]:
        one, other = self.rng.sample(SYMBOLS, 2)
        options = {
            "-u": ["-u", self.rng.choice(SYMBOLS)],
            "wrap": [f"--wrap={self.rng.choice(SYMBOLS)}"],
            "defsym": [f"--defsym={one}={other}"],
            "entry": ["-e", self.rng.choice(SYMBOLS)],
        }
        words = [word for feature, option in options.items() if self.sometimes(feature, 0.15) for word in option]
        if self.linker != "mold" and self.sometimes("EXTERN", 0.15):
            words.append(self.script(f"EXTERN({self.rng.choice(SYMBOLS)})"))
        return words
