"""A file has a target of its own for a call, and is handed another file's too. It must run the one that it is given."""

from program import Unit
from scene import Scene

from . import header_state
from .indirect import Signature, probe_crossing, unique_signature


def own_and_foreign_pointer(scene: Scene) -> None:
    call_both_pointers(scene, imports=True)


def own_and_foreign_pointer_in_plain_files(scene: Scene) -> None:
    """The files hold nothing else, so the guess costs no kernel anything, and must be made."""
    for unit in scene.units:
        unit.needs_optimiser = True
    call_both_pointers(scene, imports=False)


def call_both_pointers(scene: Scene, imports: bool) -> None:
    caller, signature, alias = scene.actor(), unique_signature(scene), scene.name("Pointer")
    maker = scene.provider(caller)
    types = f"typedef unsigned (*{alias})({signature.parameters});"
    own, foreign = (light_target(scene, signature, unit) for unit in (caller, maker))
    fallback = scene.name("fallback")
    caller.add(types)
    caller.add(f"__device__ {alias} {fallback} = {own};")
    call = f"x = (cell->pointer ? ({alias})cell->pointer : {fallback})({signature.arguments});"
    if imports:
        call += " " + scene.borrow(caller)[0]
    make, fill = scene.remote_kernel(maker, caller, "make", f"cell->pointer = (void*){foreign};")
    kernel = scene.probe(caller, "either", call, fill)
    scene.launch(caller, "fallback", kernel)
    scene.expect_one_module(make, kernel)


def light_target(scene: Scene, signature: Signature, owner: Unit) -> str:
    name, linkage = scene.name("target"), scene.rng.choice(["", "static "])
    body = f"{{ {signature.fold}{scene.scramble()} return x; }}"
    owner.add(f"{linkage}__device__ unsigned {name}({signature.parameters}) {body}")
    return name


class Interface:
    def __init__(self, scene: Scene) -> None:
        self.scene, self.name, self.signature = scene, scene.name("Interface"), unique_signature(scene)
        self.method = f"method({self.signature.parameters}) const"
        self.include = scene.header(f"struct {self.name} {{ __device__ virtual unsigned {self.method} = 0; }};")

    def probe(self, maker: Unit, caller: Unit, statements: str = "", before: str = "", imports: bool = False) -> str:
        """The maker makes an object of a new class, whose method has these statements, and the caller calls it."""
        name = self.scene.name("Implementation")
        body = f"{{ {self.signature.fold}{statements} {self.scene.scramble()} return x; }}"
        maker.add(self.include)
        maker.add(f"struct {name} : {self.name} {{ __device__ unsigned {self.method} override {body} }};")
        call = f"(({self.name}*)cell->pointer)->method({self.signature.arguments})"
        new = f"({self.name}*)new {name}"
        return probe_crossing(self.scene, maker, caller, self.include, new, call, imports=imports, before=before)


def object_made_by_a_dc_file(scene: Scene) -> None:
    interface, caller = Interface(scene), scene.actor()
    interface.probe(scene.library(), caller)
    if scene.chance(0.7):
        interface.probe(caller, caller)


def crossing_object_reads_a_static(scene: Scene) -> None:
    """Only the caller's file sets the static, and only the method of the other file's object reads it."""
    interface, state, caller = Interface(scene), header_state.function_static(scene), scene.actor()
    maker = scene.provider(caller)
    include = scene.header(state.definition)
    caller.add(include)
    maker.add(include)
    has_own_target = scene.chance()
    setter, before = scene.remote_kernel(caller, caller, "set", f"{state.value} = x;", scene.value())
    scene.expect_one_module(setter, interface.probe(maker, caller, f"x += {state.value};", before, has_own_target))
    scene.expect_one_copy(setter, state.name)
    if has_own_target:
        interface.probe(caller, caller)
