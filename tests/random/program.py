"""A program under construction, and the scene through which features add to it.

Output is deterministic by construction: every kernel has one thread, every step waits for the device, arithmetic is
unsigned, and a statement holds at most one call with side effects.
"""

from dataclasses import dataclass, field
from itertools import count
from random import Random


@dataclass(eq=False)
class Unit:
    """One .cu file."""

    name: str
    binary: str
    bystander: bool = False
    passive: bool = False  # main calls nothing in it, so that an archive gives it up only for its device code
    has_steps: bool = False
    pieces: list[str] = field(default_factory=list)

    def add(self, text: str) -> None:
        if text not in self.pieces:
            self.pieces.append(text)

    def source(self) -> str:
        return "\n".join(['#include "probe.cuh"', "", *self.pieces, ""])


@dataclass
class Function:
    """A device function from unsigned to unsigned that any file of its scene may call."""

    name: str
    declaration: str
    pure: bool


@dataclass
class Body:
    """Statements that update `unsigned x`."""

    text: str
    pure: bool


@dataclass
class Program:
    units: list[Unit] = field(default_factory=list)
    steps: list[str] = field(default_factory=list)
    needs_cxx17: bool = False
    needs_unfused_floats: bool = False
    serials: count = field(default_factory=count)
    arities: count = field(default_factory=lambda: count(1))

    def main_source(self) -> str:
        # Forwards and then backwards, so that every read comes after every write at least once.
        declarations = "".join(f"void {step}();\n" for step in self.steps)
        calls = "".join(f"  {step}();\n" for step in self.steps + self.steps[::-1])
        return f"{declarations}\nint main() {{\n{calls}}}\n"


@dataclass
class Scene:
    """Files of one binary that may share device symbols with each other, and with no other file."""

    rng: Random
    program: Program
    units: list[Unit]
    chaining: float  # how likely a body is to call an earlier function; at 0, each feature alone decides its joins
    functions: list[Function] = field(default_factory=list)

    def chance(self, probability: float = 0.5) -> bool:
        return self.rng.random() < probability

    def name(self, stem: str) -> str:
        return f"{stem}_{next(self.program.serials)}"

    def number(self) -> str:
        return f"{self.rng.getrandbits(32) | 1}u"

    def unit(self, rather_not: Unit | None = None) -> Unit:
        return self.pick(self.units, rather_not)

    def actor(self, rather_not: Unit | None = None) -> Unit:
        """A file that may hold steps."""
        return self.pick([unit for unit in self.units if not unit.passive], rather_not)

    def pick(self, units: list[Unit], rather_not: Unit | None) -> Unit:
        return self.rng.choice([unit for unit in units if unit is not rather_not] or units)

    def scramble(self) -> str:
        return f"x = (x ^ (x >> {self.rng.randint(5, 17)})) * {self.number()} + {self.number()};"

    def body(self, *users: Unit, pure: bool = False) -> Body:
        candidates = [function for function in self.functions if function.pure or not pure]
        if not candidates or not self.chance(self.chaining):
            return Body(self.scramble(), pure=True)
        callee = self.rng.choice(candidates)
        return Body(f"{self.call(callee, *users)} {self.scramble()}", callee.pure)

    def call(self, function: Function, *users: Unit) -> str:
        for user in users:
            user.add(function.declaration)
        return f"x = {function.name}(x);"

    def wrap(self) -> tuple[str, str]:
        """A format that puts a declaration in a scope, and the prefix with which to name what it declares."""
        namespace = self.name("space")
        scopes = [("%s", ""), ('extern "C" { %s }', ""), (f"namespace {namespace} {{ %s }}", f"{namespace}::")]
        return self.rng.choices(scopes, [3, 1, 1])[0]

    def lend(self, owner: Unit, stem: str, statements: str, pure: bool = False) -> Function:
        """Defines a function with external linkage and offers it to later bodies."""
        name, (scope, prefix) = self.name(stem), self.wrap()
        head = f"__device__ unsigned {name}(unsigned x)"
        inlining = "__noinline__ " if self.chance(0.25) else ""
        owner.add(scope % f"{inlining}{head} {{ {statements} return x; }}")
        self.functions.append(Function(prefix + name, scope % f"{head};", pure))
        return self.functions[-1]

    def kernel(self, owner: Unit, stem: str, statements: str) -> str:
        name = self.name(f"{stem}_kernel")
        owner.add(f"__global__ void {name}(Cell* cell, unsigned x) {{ {statements} cell->value = x; }}")
        return name

    def step(self, actor: Unit, stem: str, statements: str) -> None:
        """Adds a host function that main calls. Steps may run in any order, and more than once."""
        name = self.name(f"{stem}_step")
        actor.add(f"void {name}() {{ {statements} }}")
        actor.has_steps = True
        self.program.steps.append(name)

    def launch(self, actor: Unit, stem: str, kernel: str, before: str = "") -> None:
        run = f"{kernel}<<<1, 1>>>(cell, {self.number()}); show(result(cell, __func__), __func__);"
        self.step(actor, stem, " ".join(filter(None, ["Cell* cell = new_cell();", before, run])))

    def probe(self, actor: Unit, stem: str, statements: str, before: str = "") -> None:
        """Adds a step that runs the statements in a kernel and prints x."""
        self.launch(actor, stem, self.kernel(actor, stem, statements), before)

    def probe_function(self, function: Function, rather_not: Unit | None = None) -> None:
        actor = self.actor(rather_not)
        self.probe(actor, "call", self.call(function, actor))
