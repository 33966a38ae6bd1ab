"""A program under construction: its files, its steps, and what is known about it in advance.

Output is deterministic by construction: a kernel has one thread unless its feature says otherwise, every step waits
for the device, arithmetic is unsigned, and a statement holds at most one call with side effects.

The oracle is compiled with ORACLE defined, for the few things that plain rdc cannot do as they are written. So is a
program or a file that asks for rdc itself.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path

APP = "app"


@dataclass(eq=False)
class Unit:
    """One .cu file."""

    name: str
    binary: str
    bystander: bool = False  # plain nvcc builds it correctly
    may_be_guessed: bool = False  # a bystander that autordc may join all the same, for a base class
    passive: bool = False  # main calls nothing in it, so that an archive gives it up only for its device code
    prebuilt: bool = False  # someone else's library, which the real nvcc compiles with -dc
    asks_for_rdc: bool = False  # autordc compiles it with -rdc=true, whatever the other files have
    float_options: str | None = None  # if a feature has chosen them
    needs_optimiser: bool = False
    needs_math_header: bool = False
    has_steps: bool = False
    pieces: list[str] = field(default_factory=list)

    def add(self, text: str) -> None:
        if text not in self.pieces:
            self.pieces.append(text)

    def source(self) -> str:
        return "\n".join(['#include "probe.cuh"', "", *self.pieces, ""])


@dataclass
class Step:
    """A host function that main calls, and that prints lines which start with its name."""

    name: str
    unit: Unit
    feature: str
    argument: int = 0  # its kernel's x
    expected: int | None = None


@dataclass
class Inspection:
    """A question about a binary's device code, which needs no GPU."""

    binary: str
    feature: str
    complaint: Callable[[Path], str | None]


@dataclass
class OneBinding:
    """Kernels and variables whose uses the stand-in runtime must see go to one module."""

    feature: str
    names: tuple[str, ...]


@dataclass
class Edit:
    """A change to one file after the first build. It affects no steps but those in `expected`."""

    unit: Unit
    old: str
    new: str
    expected: dict[str, int]


@dataclass
class Program:
    units: list[Unit] = field(default_factory=list)
    headers: dict[str, str] = field(default_factory=dict)
    steps: list[Step] = field(default_factory=list)
    inspections: list[Inspection] = field(default_factory=list)
    bindings: list[OneBinding] = field(default_factory=list)
    links: dict[str, list[str]] = field(default_factory=dict)  # the shared libraries that each binary's link names
    lends_all: set[str] = field(default_factory=set)  # the libraries that are linked with AUTORDC_SHARED=on
    borrows: bool = False  # device code crosses from a shared library
    edit: Edit | None = None
    features: list[str] = field(default_factory=list)  # the last is the one that is being added
    awkward_names: set[str] = field(default_factory=set)
    asks_for_rdc: bool = False
    needs_cxx17: bool = False
    needs_unfused_floats: bool = False
    odds_of_no_lto: float = 0.15
    serials: count = field(default_factory=count)
    arities: count = field(default_factory=lambda: count(1))

    def may_use(self, user: Unit, owner: Unit) -> bool:
        return owner.binary in [user.binary, *self.links.get(user.binary, [])]

    def depends_on(self, binary: str, other: str) -> bool:
        return binary == other or any(self.depends_on(library, other) for library in self.links.get(binary, []))

    def binaries(self) -> list[str]:
        """In the order of their links, which the libraries' names follow."""
        return [*sorted({unit.binary for unit in self.units} - {APP}), APP]

    def main_source(self) -> str:
        # Forwards and then backwards, so that every read comes after every write at least once.
        declarations = "".join(f"void {step.name}();\n" for step in self.steps)
        calls = "".join(f"  {step.name}();\n" for step in self.steps + self.steps[::-1])
        return f"{declarations}\nint main() {{\n{calls}}}\n"
