"""The scene through which features add to a program."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from random import Random

from inspections import is_not_one_variable, modules_differ
from program import APP, Inspection, OneBinding, Program, Step, Unit

WORD = 2**32

# What a kernel prints, given its x.
Expectation = Callable[[int], int]


@dataclass
class Function:
    """A device function from unsigned to unsigned that its owner's users may call."""

    name: str
    declaration: str
    pure: bool
    owner: Unit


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
    """Files that may share device symbols with each other, and with no other file.

    They may lie in several binaries. A file may then name only what its providers define, on the host too.
    """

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

    def is_split(self) -> bool:
        return len({unit.binary for unit in self.units}) > 1

    def unit(self) -> Unit:
        return self.pick(self.units)

    def providers(self, *users: Unit) -> list[Unit]:
        return [unit for unit in self.units if all(self.program.may_use(user, unit) for user in users)]

    def provider(self, user: Unit) -> Unit:
        return self.pick(self.providers(user), user)

    def users(self, owner: Unit) -> list[Unit]:
        return [unit for unit in self.units if self.program.may_use(unit, owner)]

    def user(self, owner: Unit) -> Unit:
        return self.pick(self.users(owner), owner)

    def neighbours(self, unit: Unit) -> list[Unit]:
        """The files of its binary, which may launch each other's kernels, and need each other in a cycle."""
        return [other for other in self.units if other.binary == unit.binary]

    def neighbour(self, unit: Unit) -> Unit:
        return self.pick(self.neighbours(unit), unit)

    def actors(self, using: Unit | None = None) -> list[Unit]:
        """The files that may hold steps."""
        return [unit for unit in (self.users(using) if using else self.units) if not unit.passive]

    def actor(self, using: Unit | None = None) -> Unit:
        """Seldom one of a library that has no other to borrow from."""
        if using:
            return self.pick(self.actors(using), using)
        borrowers = [unit for unit in self.actors() if self.providers(unit) != self.neighbours(unit)]
        return self.pick(borrowers if borrowers and self.chance(0.85) else self.actors())

    def pick(self, units: list[Unit], *rather_not: Unit) -> Unit:
        """Another file than these if there is one, and mostly one of another binary."""
        others = [unit for unit in units if unit not in rather_not] or units
        beyond = [unit for unit in others if all(unit.binary != avoided.binary for avoided in rather_not)]
        return self.rng.choice(beyond if beyond not in ([], others) and self.chance(0.7) else others)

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

    def publish(self, owner: Unit, declaration: str) -> None:
        """By default, a library lends what a kernel of its file reaches only if a header declares it."""
        if self.is_split() and owner.binary not in {APP, *self.program.lends_all}:
            owner.pieces.insert(0, self.header(declaration))

    def scramble(self) -> str:
        return f"x = (x ^ (x >> {self.rng.randint(5, 17)})) * {self.number()} + {self.number()};"

    def formula(self) -> Formula:
        return Formula(self.value(), self.value())

    def body(self, *users: Unit, pure: bool = False) -> Body:
        providers = self.providers(*users)
        candidates = [it for it in self.functions if it.owner in providers and (it.pure or not pure)]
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
        return Function(prefix + name, scope % f"{head};", pure, owner)

    def lend(self, owner: Unit, stem: str, statements: str, pure: bool = False) -> Function:
        """Defines a function with external linkage and offers it to later bodies."""
        function = self.define(owner, stem, statements, pure)
        self.publish(owner, function.declaration)
        self.functions.append(function)
        return function

    def borrow(self, borrower: Unit) -> tuple[str, Formula]:
        """A call with a known result, which makes an importer of any file but a bystander."""
        formula = self.formula()
        owner = borrower if borrower.bystander else self.provider(borrower)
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

    def probe_function(self, function: Function) -> str:
        actor = self.actor(using=function.owner)
        return self.probe(actor, "call", self.call(function, actor))

    def inspect(self, complaint: Callable[..., str | None], **arguments: object) -> None:
        """Every binary is asked, and one that lacks the kernel has no complaint."""
        feature, question = self.program.features[-1], partial(complaint, **arguments)
        for binary in sorted({unit.binary for unit in self.units}):
            self.program.inspections.append(Inspection(binary, feature, question))

    def expect_one_module(self, *kernels: str) -> None:
        """Kernels that use one variable, or one address, can be right only in one module, unless a library keeps it."""
        if not self.is_split():
            self.inspect(modules_differ, kernels=kernels)

    def expect_one_copy(self, kernel: str, name: str) -> None:
        if not self.is_split():
            self.inspect(is_not_one_variable, kernel=kernel, name=name)

    def expect_one_binding(self, *names: str) -> None:
        """Whichever file's host code launches, configures or copies one of these, it must reach the same module."""
        if not self.is_split():
            self.program.bindings.append(OneBinding(self.program.features[-1], names))
