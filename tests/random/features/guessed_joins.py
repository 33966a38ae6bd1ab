"""Two files share a polymorphic base class, but no object crosses.

Joined or left apart, each kernel must keep what plain nvcc gave it. Plain rdc would not, so the oracle is spared.
"""

from inspections import misaligned_dynamic_memory, too_little_stack, too_many_registers, too_much_shared_memory
from program import Unit
from scene import Scene

from .indirect import unique_signature
from .resources import LARGE_FRAME_WORDS, REGISTERS_AT_1024_THREADS, frame, many_live_values

DEFAULT_DYNAMIC_BYTES = 48 << 10
STATIC_WORDS = 1024
ALIGNMENT = 128


def outside_oracle(statements: str) -> str:
    return f"\n#ifndef ORACLE\n  {statements}\n#endif\n"


class SharedBase:
    def __init__(self, scene: Scene) -> None:
        self.scene, self.name, self.signature = scene, scene.name("Shape"), unique_signature(scene)
        self.method = f"method(const Cell* cell, {self.signature.parameters}) const"
        self.call = f"(({self.name}*)cell->pointer)->method(cell, {self.signature.arguments})"
        self.include = scene.header(f"struct {self.name} {{ __device__ virtual unsigned {self.method} = 0; }};")

    def derive(self, unit: Unit, name: str, statements: str) -> None:
        unit.add(self.include)
        body = f"{{ {statements} return x; }}"
        unit.add(f"struct {name} : {self.name} {{ __device__ unsigned {self.method} override {body} }};")

    def probe(self, unit: Unit, name: str, in_method: str = "", in_kernel: str = "", **launch: object) -> str:
        """The file makes an object of a new class in one kernel, and calls it in another, which is returned.

        The further statements of the method and of that kernel must leave x as it was.
        """
        scene, decoy, formula = self.scene, self.scene.name("Decoy"), self.scene.formula()
        self.derive(unit, name, f"{in_method} {formula}")
        self.derive(unit, decoy, f"x += cell->value; {self.signature.fold}")
        make = f"cell->pointer = x ? ({self.name}*)new {decoy} : new {name};"
        _, fill = scene.remote_kernel(unit, unit, "make", make)
        kernel = scene.kernel(unit, "guessed", f"x = {self.call}; {in_kernel}")
        scene.launch(unit, "guessed", kernel, fill, formula, **launch)
        return kernel

    def add_cost(self, unit: Unit, statements: str) -> None:
        """The statements never run, as the cell holds 0, but they count for each kernel that might call them."""
        self.probe(unit, self.scene.name("Costly"), outside_oracle(f"if (cell->value) {{ {statements} }}"))


def light_kernel_beside_heavy_override(scene: Scene) -> None:
    base, (light, heavy) = SharedBase(scene), scene.rng.sample(scene.units, 2)
    base.add_cost(heavy, many_live_values(96, "cell[i].value", "x"))
    kernel = base.probe(light, scene.name("Light"), block="LARGEST_BLOCK")
    scene.inspect(too_many_registers, kernel=kernel, most=REGISTERS_AT_1024_THREADS)


def large_frame_beside_recursive_override(scene: Scene) -> None:
    """A kernel that might recurse gets only the default stack."""
    base, (roomy, recursive) = SharedBase(scene), scene.rng.sample(scene.units, 2)
    base.add_cost(recursive, f"x ^= {base.call} >> 1;")
    kernel = base.probe(roomy, scene.name("Roomy"), outside_oracle(frame(LARGE_FRAME_WORDS)))
    scene.inspect(too_little_stack, kernel=kernel, least=4 * LARGE_FRAME_WORDS)


def dynamic_memory_beside_static_override(scene: Scene) -> None:
    """A launch with all the dynamic shared memory that it may have leaves room for no static."""
    base, (full, other), tile = SharedBase(scene), scene.rng.sample(scene.units, 2), scene.name("tile")
    exchange = f"part[x % {STATIC_WORDS}] = x; __syncthreads(); x += part[threadIdx.x];"
    base.add_cost(other, f"__shared__ unsigned part[{STATIC_WORDS}]; {exchange}")
    full.add(f"extern __shared__ unsigned {tile}[];")
    use = f"{tile}[12000 + threadIdx.x] = x; __syncthreads(); x = {tile}[12000];"
    kernel = base.probe(full, scene.name("Plain"), in_kernel=use, shared=DEFAULT_DYNAMIC_BYTES)
    scene.inspect(too_much_shared_memory, kernel=kernel, limit=4 * STATIC_WORDS)


def aligned_memory_beside_other_override(scene: Scene) -> None:
    """Relocatable code aligns dynamic shared memory to 16 bytes, whatever it asks for."""
    base, (aligned, other), tile = SharedBase(scene), scene.rng.sample(scene.units, 2), scene.name("tile")
    base.add_cost(other, many_live_values(scene.rng.choice([8, 96]), "cell[i].value", "x"))
    aligned.needs_optimiser = True  # -G loses the alignment too
    aligned.add(f"extern __shared__ __align__({ALIGNMENT}) char {tile}[];")
    static = "__shared__ volatile unsigned flags[3]; flags[threadIdx.x] = x; x = flags[0];"
    offset = outside_oracle(f"char* volatile start = {tile}; x += (size_t)start % {ALIGNMENT};")
    kernel = base.probe(aligned, scene.name("Plain"), in_kernel=static + offset, shared=2048)
    scene.inspect(misaligned_dynamic_memory, kernel=kernel, alignment=ALIGNMENT)


def same_named_overrides(scene: Scene) -> None:
    """Whole-program files each keep their own class of this name. Plain rdc would keep one, so it gets two names."""
    base, name = SharedBase(scene), scene.name("Local")
    for unit in scene.units:
        unit.add(f"#ifdef ORACLE\n#define {name} {scene.name(name)}\n#endif")
        base.probe(unit, name)
