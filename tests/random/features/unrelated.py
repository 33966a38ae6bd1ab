"""Two files that plain nvcc builds have copies of one name, which must join nothing."""

from inspections import modules_coincide
from scene import Formula, Scene

from . import header_state


def probe_apart(scene: Scene, include: str, statements: str, before: str = "") -> None:
    for unit in scene.units:
        unit.add(include)
    first, second = (scene.probe(unit, "unrelated", statements, before) for unit in scene.units)
    scene.inspect(modules_coincide, first=first, second=second)


def copies_that_stand_alone(scene: Scene) -> None:
    """Each file both sets and reads its copy. Plain rdc would keep one, so it gets a name for each file."""
    state = scene.rng.choice([header_state.variable_template, header_state.function_static])(scene)
    include = scene.header(state.definition)
    for unit in scene.units:
        unit.add(f"#ifdef ORACLE\n#define {state.name} {scene.name('own_state')}\n#endif")
        unit.add(include)
    if not state.is_constant:
        for unit in scene.units:
            scene.probe(unit, "own_copy", f"{state.value} += x; x = {state.value};")
        return
    values = {unit: scene.value() for unit in scene.units}
    for unit, value in values.items():
        # The other file sets its copy last, so that a merged one holds the wrong value.
        other = scene.neighbour(unit)
        before = [scene.host_function(setter, unit, "set", state.upload(values[setter])) for setter in (unit, other)]
        scene.probe(unit, "own_copy", f"x += {state.value};", " ".join(before), Formula(1, value))


def table_that_nothing_changes(scene: Scene) -> None:
    name, values = scene.name("table"), f"{{{scene.number()}, {scene.number()}, {scene.number()}}}"
    in_function = f"{{ static const unsigned table[3] = {values}; return table[x % 3]; }}"
    forms = [
        (f"template <class T> __device__ T {name}[3] = {values};", f"x += {name}<unsigned>[x % 3];"),
        (f"template <class T> __constant__ T {name}[3] = {values};", f"x += {name}<unsigned>[x % 3];"),
        (f"inline __device__ unsigned {name}(unsigned x) {in_function}", f"x += {name}(x);"),
    ]
    definition, read = scene.rng.choice(forms)
    probe_apart(scene, scene.header(definition), read)


def kernel_only_queried(scene: Scene) -> None:
    """CUB asks for the attributes of an empty kernel in every file that uses Thrust."""
    name = scene.name("empty_kernel")
    query = f"cudaFuncAttributes attributes; check(cudaFuncGetAttributes(&attributes, {name}<void>), __func__);"
    probe_apart(scene, scene.header(f"template <class T> __global__ void {name}() {{}}"), scene.scramble(), query)


def unused_curand_tables(scene: Scene) -> None:
    for unit in scene.units:
        unit.needs_math_header = True
    probe_apart(scene, "#include <curand_kernel.h>", scene.scramble())
