"""State of which plain nvcc gives each file a copy, and which must be one thing all the same."""

from program import Unit
from scene import Formula, Scene

from . import header_state
from .header_state import State


def template_variable(scene: Scene) -> None:
    share(scene, header_state.variable_template(scene))


def static_in_inline_function(scene: Scene) -> None:
    share(scene, header_state.function_static(scene))


def inline_variable_set_elsewhere(scene: Scene) -> None:
    share(scene, header_state.inline_variable(scene))


def header_variable(scene: Scene) -> None:
    """Its copies stay apart if each file sets its own, whoever builds them. So here only one file does."""
    if scene.agrees_on_rdc_macro(False):
        share(scene, header_state.plain_variable(scene), may_update_in_both=False)


def share(scene: Scene, state: State, may_update_in_both: bool = True) -> None:
    actor = scene.actor()
    other = scene.provider(actor)
    include = scene.header(state.definition)
    actor.add(include)
    other.add(include)
    ways = []
    if state.has_shadow:
        ways.append(set_by_host)
    if state.has_shadow and not state.is_constant:
        ways.append(read_by_host)
    if not state.is_constant:
        ways.append(set_by_kernel)
    if may_update_in_both and not state.is_constant:
        ways.append(updated_by_both)
    if not other.passive:
        ways.append(set_in_another_step)
    kernel = scene.rng.choice(ways)(scene, state, actor, other)
    scene.expect_one_copy(kernel, state.name)


def probe_read(scene: Scene, state: State, reader: Unit, setter: Unit, before: str, value: int) -> str:
    """The reader only reads. Sometimes it also imports a function from the setter."""
    read, formula = f"x += {state.value};", Formula(1, 0)
    if scene.chance(0.4):
        formula = scene.formula()
        read += " " + scene.call(scene.define(setter, "lent", str(formula)), reader)
    return scene.probe(reader, "read", read, before, lambda x: formula(x + value))


# Each of these returns a kernel that uses the state.


def set_by_host(scene: Scene, state: State, reader: Unit, setter: Unit) -> str:
    value = scene.value()
    before = scene.host_function(setter, reader, "set", state.upload(value))
    kernel = probe_read(scene, state, reader, setter, before, value)
    scene.expect_one_binding(state.name, kernel)
    return kernel


def set_by_kernel(scene: Scene, state: State, reader: Unit, setter: Unit) -> str:
    value = scene.value()
    kernel, before = scene.remote_kernel(setter, reader, "set", f"{state.value} = x;", value)
    scene.expect_one_module(kernel, probe_read(scene, state, reader, setter, before, value))
    return kernel


def read_by_host(scene: Scene, state: State, setter: Unit, reader: Unit) -> str:
    """A step runs twice, so its second report shows what its first kernel set."""
    report = scene.host_function(reader, setter, "report", state.download())
    kernel = scene.probe(setter, "set", f"{state.value} = x;", report)
    scene.expect_one_binding(state.name, kernel)
    return kernel


def set_in_another_step(scene: Scene, state: State, setter: Unit, reader: Unit) -> str:
    """Neither file calls the other, so the reader may be in a library that knows nothing of the setter."""
    if state.is_constant or (state.has_shadow and scene.chance()):
        scene.step(setter, "upload", state.upload(scene.value()))
    else:
        scene.probe(setter, "set", f"{state.value} = x;")
    return scene.probe(reader, "read", f"x += {state.value};")


def updated_by_both(scene: Scene, state: State, actor: Unit, other: Unit) -> str:
    """Each copy would stand alone, but plain nvcc does not build one of the files."""
    update = f"{state.value} += x; x = {state.value};"
    kernel, before = scene.remote_kernel(other, actor, "update", update, scene.value())
    call = "" if scene.program.asks_for_rdc else scene.borrow(actor)[0]
    scene.expect_one_module(kernel, scene.probe(actor, "update", f"{update} {call}", before))
    return kernel


def state_in_inline_ptx(scene: Scene) -> None:
    """The function is never inlined, as each copy of its text would declare another counter."""
    actor = scene.actor()
    owner = scene.provider(actor)
    name, counter = scene.name("next_ticket"), scene.name("last_ticket")
    head = f"__device__ unsigned {name}(unsigned x)"
    ptx = f"{{ .global .u32 {counter}; atom.global.add.u32 %0, [{counter}], %1; }}"
    owner.add(f'__noinline__ {head} {{ unsigned old; asm volatile("{ptx}" : "=r"(old) : "r"(x)); return x ^ old; }}')
    actor.add(f"{head};")
    kernel, before = scene.remote_kernel(owner, actor, "take", f"x = {name}(x);", scene.value())
    scene.expect_one_module(kernel, scene.probe(actor, "ticket", f"x = {name}(x);", before))
