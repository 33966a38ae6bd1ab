"""Device state, shared and private. A wrong build gives a file a copy of its own, or merges two."""

from dataclasses import dataclass

from program import Unit
from scene import Scene


@dataclass
class Variable:
    name: str
    space: str
    length: int  # 0 for a scalar

    @property
    def declarator(self) -> str:
        return f"{self.name}[{self.length}]" if self.length else self.name

    def element(self, index: str) -> str:
        return f"{self.name}[{index} % {self.length}]" if self.length else self.name


def initializer(scene: Scene, variable: Variable) -> str:
    values = ", ".join(scene.number() for _ in range(variable.length or 1))
    return f" = {{{values}}}" if scene.chance(0.6) else ""


def device_access(scene: Scene, variable: Variable) -> str:
    read = f"x += {variable.element('x')}; {scene.scramble()}"
    writes = variable.space != "__constant__" and scene.chance()
    return f"{read} {variable.element('x')} = x;" if writes else read


def host_write(scene: Scene, actor: Unit, variable: Variable) -> None:
    if variable.space == "__managed__":
        scene.step(actor, "store", f"{variable.element(scene.number())} += {scene.number()};")
        return
    values = ", ".join(scene.number() for _ in range(variable.length or 1))
    # A copy from pageable memory may return before it lands, but kernels and later copies queue behind it.
    copy = f"check(cudaMemcpyToSymbol({variable.name}, values, sizeof values), __func__);"
    scene.step(actor, "upload", f"unsigned values[] = {{{values}}}; {copy}")


def host_read(scene: Scene, actor: Unit, variable: Variable) -> None:
    if variable.space == "__managed__":
        scene.step(actor, "load", f"show({variable.element(scene.number())}, __func__);")
        return
    copy = f"check(cudaMemcpyFromSymbol(values, {variable.name}, sizeof values), __func__);"
    show = "for (unsigned value : values) show(value, __func__);"
    scene.step(actor, "download", f"unsigned values[{variable.length or 1}]; {copy} {show}")


def kernel_access(scene: Scene, actor: Unit, variable: Variable) -> None:
    scene.probe(actor, "access", device_access(scene, variable))


def lent_access(scene: Scene, owner: Unit, variable: Variable) -> None:
    scene.probe_function(scene.lend(owner, "access", device_access(scene, variable)))


def extern_variable(scene: Scene) -> None:
    owner = scene.unit()
    space = scene.rng.choices(["__device__", "__constant__", "__managed__"], [3, 2, 1])[0]
    variable = Variable(scene.name("shared"), space, scene.rng.choice([0, 0, 2, 5]))
    scope, prefix = scene.wrap()
    declaration = scope % f"extern {space} unsigned {variable.declarator};"
    if not owner.bystander and scene.chance():
        owner.add(declaration)  # as if from a header; whole-program nvcc calls the definition a redefinition
    owner.add(scope % f"{space} unsigned {variable.declarator}{initializer(scene, variable)};")
    scene.publish(owner, declaration)
    variable.name = prefix + variable.name

    def declared_in(unit: Unit) -> Unit:
        if unit is not owner:
            unit.add(declaration)
        return unit

    declared_in(scene.pick(scene.users(owner)))  # perhaps never used there
    accesses = [scene.rng.choice([kernel_access, lent_access])]
    accesses += scene.rng.sample([kernel_access, lent_access, host_write, host_read], scene.rng.randint(1, 3))
    for access in accesses:
        units = scene.users(owner) if access is lent_access else scene.actors(using=owner)
        access(scene, declared_in(scene.pick(units)), variable)


def inline_variable(scene: Scene) -> None:
    scene.program.needs_cxx17 = True
    variable = Variable(scene.name("everywhere"), "__device__", scene.rng.choice([0, 3]))
    definition = f"inline __device__ unsigned {variable.declarator}{initializer(scene, variable)};"
    if scene.is_split():
        definition = scene.header(definition)
    actor = scene.actor()
    other = scene.provider(actor)
    actor.add(definition)
    other.add(definition)
    scene.probe(actor, "update", f"{variable.element('0')} += x; x = {variable.element('0')};")
    (lent_access if other.passive else kernel_access)(scene, other, variable)


def local_static(scene: Scene) -> None:
    """The owner's kernels and another file's must count on the same counter."""
    owner = scene.unit()
    statements = scene.rng.choice(
        [
            f"static unsigned total = {scene.number()}; total += x; x ^= total;",
            "static unsigned seen[3]; seen[x % 3] += x; x += seen[0] ^ seen[1] ^ seen[2];",
            "static unsigned last, *where = &last; unsigned old = *where; *where = x; x += old;",
        ]
    )
    if scene.chance(0.3):
        helper = scene.name("count_privately")
        owner.add(f"static __device__ unsigned {helper}(unsigned x) {{ {statements} return x; }}")
        statements = f"x = {helper}(x);"
    counter = scene.lend(owner, "counter", statements)
    kernels = [scene.probe_function(counter) for _ in range(scene.rng.randint(1, 2))]
    if not owner.passive:
        kernels.append(scene.probe(owner, "count", scene.call(counter, owner)))
    scene.expect_one_module(*kernels)


def same_named_statics(scene: Scene) -> None:
    """The names are the same in every file of the program, bystanders included."""
    for unit in scene.units:
        if "private_state" not in unit.source() and scene.chance(0.8):
            add_statics(scene, unit)


def add_statics(scene: Scene, unit: Unit) -> None:
    variable = Variable("private_state", scene.rng.choice(["__device__", "__constant__"]), scene.rng.choice([0, 2]))
    hidden = scene.rng.choice(["static %s", "namespace { %s }"])
    unit.add(hidden % f"{variable.space} unsigned {variable.declarator}{initializer(scene, variable)};")
    statements = device_access(scene, variable)
    unit.add(hidden % f"__device__ unsigned private_access(unsigned x) {{ {statements} return x; }}")
    if unit.passive or scene.chance():
        scene.probe_function(scene.lend(unit, "gateway", "x = private_access(x);"))
    if unit.passive:
        return
    unit.add(hidden % "__global__ void private_kernel(Cell* cell, unsigned x) { cell->value = private_access(x); }")
    scene.launch(unit, "private", "private_kernel")
    for access in scene.rng.sample([host_write, host_read], scene.rng.randint(1, 2)):
        access(scene, unit, variable)
