"""The forms in which a header gives each file a copy of one variable."""

from dataclasses import dataclass

from scene import Scene


@dataclass
class State:
    name: str
    definition: str
    value: str  # the expression that names it
    has_shadow: bool = True  # host code can name it
    is_constant: bool = False

    def upload(self, value: int) -> str:
        return f"unsigned value = {value}u; check(cudaMemcpyToSymbol({self.value}, &value, sizeof value), __func__);"

    def download(self) -> str:
        copy = f"check(cudaMemcpyFromSymbol(&value, {self.value}, sizeof value), __func__);"
        return f"unsigned value; {copy} show(value, __func__);"


def state_name(scene: Scene) -> str:
    """It is part of no other name. The compiler's own names for copies end like the second."""
    return scene.name("state") + scene.rng.choices(["_of", "$1"], [3, 1])[0]


def variable_in_any_space(scene: Scene, definition: str, value: str) -> State:
    name, space = state_name(scene), scene.rng.choice(["__device__", "__constant__"])
    return State(name, definition.format(space=space, name=name), value % name, is_constant=space == "__constant__")


def variable_template(scene: Scene) -> State:
    return variable_in_any_space(scene, "template <class T> {space} T {name};", "%s<unsigned>")


def inline_variable(scene: Scene) -> State:
    """Plain nvcc refuses this one."""
    scene.program.needs_cxx17 = True
    return variable_in_any_space(scene, "inline {space} unsigned {name};", "%s")


def plain_variable(scene: Scene) -> State:
    """Plain rdc would call the second copy a redefinition, so it gets an inline variable."""
    scene.program.needs_cxx17 = True
    for unit in scene.units:
        unit.needs_optimiser = True  # without LTO the names clash
    return variable_in_any_space(scene, "#ifdef ORACLE\ninline\n#endif\n{space} unsigned {name};", "%s")


def function_static(scene: Scene) -> State:
    name, body = state_name(scene), "{ static unsigned value; return value; }"
    if scene.chance():
        return State(name, f"inline __device__ unsigned& {name}() {body}", f"{name}()", has_shadow=False)
    definition = f"template <class T> struct {name} {{ static __device__ T& get() {body} }};"
    return State(name, definition, f"{name}<unsigned>::get()", has_shadow=False)
