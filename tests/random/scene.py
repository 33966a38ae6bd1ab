"""The scene through which features add to a program."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from random import Random

from inspections import modules_differ
from program import Inspection, OneBinding, Program, Step, Unit

WORD = 2**32

# What a kernel prints, given its x.
Expectation = Callable[[int], int]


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
class Formula:
    """A statement that updates `unsigned x`, and whose result the generator can work out too."""

    factor: int
    offset: int

    def __str__(self) -> str:
        return f"x = x * {self.factor}u + {self.offset}u;"

    def __call__(self, x: int) -> int:
        return (x * self.factor + self.offset) % WORD


@dataclass
class Scene:
    """Files of one binary that may share device symbols with each other, and with no other file."""

    rng: Random
    program: Program
    units: list[Unit]
    chaining: float  # how likely a body is to call an earlier function; at 0, each feature alone decides its joins
    functions: list[Function] = field(default_factory=list)
    wants_rdc_macro: bool | None = None
    prebuilt: Unit | None = None

    def chance(self, probability: float = 0.5) -> bool:
        return self.rng.random() < probability

    def name(self, stem: str) -> str:
        return f"{stem}_{next(self.program.serials)}"

    def value(self) -> int:
        return self.rng.getrandbits(32) | 1

    def number(self) -> str:
        return f"{self.value()}u"

    def unit(self, rather_not: Unit | None = None) -> Unit:
        return self.pick(self.units, rather_not)

    def actors(self) -> list[Unit]:
        """The files that may hold steps."""
        return [unit for unit in self.units if not unit.passive]

    def actor(self, rather_not: Unit | None = None) -> Unit:
        return self.pick(self.actors(), rather_not)

    def pick(self, units: list[Unit], *rather_not: Unit | None) -> Unit:
        return self.rng.choice([unit for unit in units if unit not in rather_not] or units)

    def library(self) -> Unit:
        """The scene's one file that the real nvcc compiles with -dc. Other features put nothing into it."""
        if not self.prebuilt:
            self.prebuilt = Unit(self.name("vendor"), self.units[0].binary, prebuilt=True)
            self.program.units.append(self.prebuilt)
        return self.prebuilt

    def agrees_on_rdc_macro(self, wanted: bool) -> bool:
        """The first feature to ask decides: no build can serve one header that needs the macro and one that bars it."""
        if self.wants_rdc_macro is None:
            self.wants_rdc_macro = wanted
        return self.wants_rdc_macro == wanted

    def header(self, text: str, folder: str = "") -> str:
        """Returns the line that includes the new header."""
        path = f"{folder}{self.name('header')}.cuh"
        self.program.headers[path] = f"#pragma once\n{text}\n"
        return f'#include "{path}"'

    def scramble(self) -> str:
        return f"x = (x ^ (x >> {self.rng.randint(5, 17)})) * {self.number()} + {self.number()};"

    def formula(self) -> Formula:
        return Formula(self.value(), self.value())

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

    def define(self, owner: Unit, stem: str, statements: str, pure: bool = False) -> Function:
        """Defines a function with external linkage, which only its own feature calls."""
        name, (scope, prefix) = self.name(stem), self.wrap()
        head = f"__device__ unsigned {name}(unsigned x)"
        inlining = "__noinline__ " if self.chance(0.25) else ""
        owner.add(scope % f"{inlining}{head} {{ {statements} return x; }}")
        return Function(prefix + name, scope % f"{head};", pure)

    def lend(self, owner: Unit, stem: str, statements: str, pure: bool = False) -> Function:
        """Defines a function with external linkage and offers it to later bodies."""
        self.functions.append(self.define(owner, stem, statements, pure))
        return self.functions[-1]

    def borrow(self, borrower: Unit) -> tuple[str, Formula]:
        """A call with a known result, which makes an importer of any file but a bystander."""
        formula = self.formula()
        owner = borrower if borrower.bystander else self.unit(rather_not=borrower)
        return self.call(self.define(owner, "borrowed", str(formula)), borrower), formula

    def host_function(self, owner: Unit, caller: Unit, stem: str, statements: str) -> str:
        """Returns the statement with which `caller` runs the statements in `owner`."""
        name = self.name(stem)
        owner.add(f"void {name}() {{ {statements} }}")
        caller.add(f"void {name}();")
        return f"{name}();"

    def kernel(self, owner: Unit, stem: str, statements: str) -> str:
        name = self.name(f"{stem}_kernel")
        store = "if (threadIdx.x == 0) cell->value = x;"
        owner.add(f"__global__ void {name}(Cell* cell, unsigned x) {{ {statements} {store} }}")
        return name

    def remote_kernel(self, owner: Unit, caller: Unit, stem: str, statements: str, x: int = 0) -> tuple[str, str]:
        """Returns a kernel of `owner`, and the statement with which one of `caller`'s steps runs it on its cell."""
        kernel, name = self.name(f"{stem}_kernel"), self.name("run")
        owner.add(f"__global__ void {kernel}(Cell* cell, unsigned x) {{ {statements} }}")
        owner.add(f"void {name}(Cell* cell) {{ {kernel}<<<1, 1>>>(cell, {x}u); result(cell, __func__); }}")
        caller.add(f"void {name}(Cell* cell);")
        return kernel, f"{name}(cell);"

    def step(self, actor: Unit, stem: str, statements: str) -> Step:
        """Adds a host function that main calls. Steps may run in any order, and more than once."""
        step = Step(self.name(f"{stem}_step"), actor, self.program.features[-1])
        actor.add(f"void {step.name}() {{ {statements} }}")
        actor.has_steps = True
        self.program.steps.append(step)
        return step

    def launch(
        self,
        actor: Unit,
        stem: str,
        kernel: str,
        before: str = "",
        expect: Expectation | None = None,
        block: str = "1",
        shared: int = 0,
    ) -> Step:
        x = self.value()
        run = f"{kernel}<<<1, {block}, {shared}>>>(cell, {x}u); show(result(cell, __func__), __func__);"
        step = self.step(actor, stem, " ".join(filter(None, ["Cell* cell = new_cell();", before, run])))
        step.argument, step.expected = x, expect(x) % WORD if expect else None
        return step

    def probe(
        self, actor: Unit, stem: str, statements: str, before: str = "", expect: Expectation | None = None
    ) -> str:
        """Adds a step that runs the statements in a kernel and prints x. Returns the kernel."""
        kernel = self.kernel(actor, stem, statements)
        self.launch(actor, stem, kernel, before, expect)
        return kernel

    def probe_function(self, function: Function, rather_not: Unit | None = None) -> str:
        actor = self.actor(rather_not)
        return self.probe(actor, "call", self.call(function, actor))

    def inspect(self, complaint: Callable[..., str | None], **arguments: object) -> None:
        inspection = Inspection(self.units[0].binary, self.program.features[-1], partial(complaint, **arguments))
        self.program.inspections.append(inspection)

    def expect_one_module(self, *kernels: str) -> None:
        """Kernels that use one variable, or one address, can be right only in one module."""
        self.inspect(modules_differ, kernels=kernels)

    def expect_one_binding(self, *names: str) -> None:
        """Whichever file's host code launches, configures or copies one of these, it must reach the same module."""
        self.program.bindings.append(OneBinding(self.program.features[-1], names))
