"""Two files share a polymorphic base class, but no object crosses. Joining them must not change what they do."""

from inspections import too_many_registers
from program import Unit
from scene import Formula, Scene

from .indirect import fill_from_host, unique_signature

REGISTERS_AT_1024_THREADS = 64
LIVE_VALUES = 96

# It never runs, as the cell holds 0, but its registers count. Plain rdc would give them to every caller.
HEAVY_STATEMENTS = f"""
#ifndef ORACLE
  if (cell->value) {{
    unsigned live[{LIVE_VALUES}];
    _Pragma("unroll") for (int i = 0; i < {LIVE_VALUES}; ++i) live[i] = cell[i].value;
    _Pragma("unroll 1") for (unsigned round = 0; round < x; ++round) {{
      _Pragma("unroll") for (int i = 0; i < {LIVE_VALUES}; ++i) live[i] = live[i] * live[(i + 7) % {LIVE_VALUES}] + 1;
    }}
    _Pragma("unroll") for (int i = 0; i < {LIVE_VALUES}; ++i) x ^= live[i];
  }}
#endif
"""


class SharedBase:
    def __init__(self, scene: Scene) -> None:
        self.scene, self.name, self.signature = scene, scene.name("Shape"), unique_signature(scene)
        self.method = f"method(const Cell* cell, {self.signature.parameters}) const"
        self.include = scene.header(f"struct {self.name} {{ __device__ virtual unsigned {self.method} = 0; }};")

    def derive(self, unit: Unit, name: str, statements: str) -> None:
        unit.add(self.include)
        body = f"{{ {statements} return x; }}"
        unit.add(f"struct {name} : {self.name} {{ __device__ unsigned {self.method} override {body} }};")

    def probe(self, unit: Unit, stem: str, name: str, formula: Formula, block: str = "1") -> str:
        """The file makes an object of the class in one kernel, and calls it in another, which is returned."""
        scene, decoy = self.scene, self.scene.name("Decoy")
        self.derive(unit, decoy, f"x += cell->value; {self.signature.fold}")
        make = scene.kernel(unit, "make", f"cell->pointer = x ? ({self.name}*)new {decoy} : new {name};")
        fill = fill_from_host(scene, unit, unit, f"{make}<<<1, 1>>>(cell, 0);")
        call = f"x = (({self.name}*)cell->pointer)->method(cell, {self.signature.arguments});"
        kernel = scene.kernel(unit, stem, call)
        scene.launch(unit, stem, kernel, fill, formula, block)
        return kernel


def light_kernel_beside_heavy_override(scene: Scene) -> None:
    base, (light, heavy) = SharedBase(scene), scene.rng.sample(scene.units, 2)
    name, formula = scene.name("Heavy"), scene.formula()
    base.derive(heavy, name, f"{HEAVY_STATEMENTS}  {formula}")
    base.probe(heavy, "heavy", name, formula)

    name, formula = scene.name("Light"), scene.formula()
    base.derive(light, name, str(formula))
    kernel = base.probe(light, "light", name, formula, block="LARGEST_BLOCK")
    scene.inspect(too_many_registers, kernel=kernel, most=REGISTERS_AT_1024_THREADS)


def same_named_overrides(scene: Scene) -> None:
    """Whole-program files each keep their own class of this name. Plain rdc would keep one, so it gets two names."""
    base, name = SharedBase(scene), scene.name("Local")
    for unit in scene.units:
        formula = scene.formula()
        unit.add(f"#ifdef ORACLE\n#define {name} {scene.name(name)}\n#endif")
        base.derive(unit, name, str(formula))
        base.probe(unit, "local", name, formula)
