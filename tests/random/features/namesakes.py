"""Definitions that have one external name in several files, and must stay each file's own."""

from program import Unit
from scene import Formula, Scene


def same_named_inline_functions(scene: Scene) -> None:
    """Plain rdc inlines each file's own before the link. With -G it would keep any one of them."""
    name, is_functor = scene.name("local_op"), scene.chance()
    use = f"x = {name}{'()' if is_functor else ''}(x);"
    formulas = {unit: scene.formula() for unit in scene.units}
    for unit, formula in formulas.items():
        unit.needs_optimiser = True
        body = f"{{ {formula} return x; }}"
        functor = f"struct {name} {{ __device__ unsigned operator()(unsigned x) const {body} }};"
        unit.add(functor if is_functor else f"inline __device__ unsigned {name}(unsigned x) {body}")
    for actor in scene.actors():
        lender = actor if actor.bystander else scene.provider(actor)
        lent = scene.call(scene.lend(lender, "uses_own", use, pure=True), actor)
        probe_both(scene, actor, f"{use} {lent}", formulas[actor], formulas[lender])


def probe_both(scene: Scene, actor: Unit, statements: str, first: Formula, second: Formula, before: str = "") -> None:
    scene.probe(actor, "namesake", statements, before, lambda x: second(first(x)))


def buffer_per_file(scene: Scene) -> None:
    """Kokkos without rdc defines a launch buffer in a header. Each file sets its own, so it joins nothing."""
    if not scene.agrees_on_rdc_macro(False):
        return
    name = scene.name("launch_buffer")
    include = scene.header(f"#ifdef ORACLE\nstatic\n#endif\n__constant__ unsigned {name}[64];")
    values = {actor: scene.value() for actor in scene.actors()}
    for unit in scene.units:
        unit.needs_optimiser = True  # a documented limit: without LTO the names clash
        unit.add(include)
    for actor in values:
        # Each file stages its value, and this one first, so that a merged buffer holds another's.
        stagers = [actor, *(unit for unit in scene.providers(actor) if unit in values and unit is not actor)]
        before = " ".join(stage(scene, unit, actor, name, values[unit]) for unit in stagers)
        call, formula = scene.borrow(actor)
        probe_both(scene, actor, f"x += {name}[0]; {call}", Formula(1, values[actor]), formula, before)


def stage(scene: Scene, owner: Unit, caller: Unit, buffer: str, value: int) -> str:
    copy = f"unsigned value = {value}u; check(cudaMemcpyToSymbol({buffer}, &value, sizeof value), __func__);"
    return scene.host_function(owner, caller, "stage", copy)
