"""Calls through pointers and vtables, where often no symbol ties the caller to the callee."""

from dataclasses import dataclass

from program import Unit
from scene import Scene


@dataclass
class Signature:
    parameters: str
    arguments: str
    fold: str  # uses every parameter, so that the optimiser drops none and the sizes stay unique


def unique_signature(scene: Scene) -> Signature:
    """PTX prototypes keep only sizes, so no two features get the same number of parameters."""
    extras = range(1, next(scene.program.arities))
    return Signature(
        parameters="unsigned x" + "".join(f", unsigned p{i}" for i in extras),
        arguments="x" + "".join(f", x >> {i % 32}" for i in extras),
        fold="".join(f"x = x * 3u + p{i}; " for i in extras),
    )


def implementation(scene: Scene, signature: Signature, *users: Unit) -> str:
    return f"{{ {signature.fold}{scene.body(*users).text} return x; }}"


def pointer_target(scene: Scene, signature: Signature, taker: Unit) -> str:
    """A function whose address `taker` may take."""
    owner = taker if scene.chance(0.75) else scene.unit()
    name = scene.name("target")
    linkage = "static " if owner is taker and scene.chance() else ""
    head = f"{linkage}__device__ unsigned {name}({signature.parameters})"
    taker.add(f"{head};")
    owner.add(f"{head} {implementation(scene, signature, owner)}")
    return name


def fill_from_kernel(scene: Scene, maker: Unit, caller: Unit, pointer: str) -> str:
    """Returns the host statement with which `caller` has one of `maker`'s kernels put the pointer in the cell."""
    kernel = scene.kernel(maker, "make", f"cell->pointer = (void*)({pointer});")
    return fill_from_host(scene, maker, caller, f"{kernel}<<<1, 1>>>(cell, {scene.rng.getrandbits(32)}u);")


def fill_from_host(scene: Scene, maker: Unit, caller: Unit, statements: str) -> str:
    name = scene.name("fill")
    maker.add(f"void {name}(Cell* cell) {{ {statements} result(cell, __func__); }}")
    caller.add(f"void {name}(Cell* cell);")
    return f"{name}(cell);"


def probe_call(scene: Scene, caller: Unit, types: str, call: str, fill: str) -> None:
    """Makes the indirect call in the caller's kernel, or in a function that another file lends it."""
    if scene.chance(0.25):
        relay, name = scene.unit(rather_not=caller), scene.name("relay")
        head = f"__device__ unsigned {name}(Cell* cell, unsigned x)"
        relay.add(types)
        relay.add(f"{head} {{ return {call}; }}")
        caller.add(f"{head};")
        call = f"{name}(cell, x)"
    else:
        caller.add(types)
    scene.probe(caller, "indirect", f"x = {call};", before=fill)


def function_pointer(scene: Scene) -> None:
    """Only the maker takes an address with this signature, which is what tells autordc that others need it."""
    caller, signature, alias = scene.actor(), unique_signature(scene), scene.name("Pointer")
    maker = caller if scene.chance(0.2) else scene.unit(rather_not=caller)
    types = f"typedef unsigned (*{alias})({signature.parameters});"
    maker.add(types)
    first, second = (pointer_target(scene, signature, maker) for _ in range(2))
    call = f"(({alias})cell->pointer)({signature.arguments})"
    route = scene.rng.choice(["kernel", "kernel", "host copy", "extern table"])
    if route == "kernel":
        probe_call(scene, caller, types, call, fill_from_kernel(scene, maker, caller, f"x & 1 ? {first} : {second}"))
        return
    table, space = scene.name("table"), scene.rng.choice(["__device__", "__constant__"])
    maker.add(f"{space} {alias} {table}[2] = {{{first}, {second}}};")
    if route == "host copy":
        fetch = f"void* copy[2]; check(cudaMemcpyFromSymbol(copy, {table}, sizeof copy), __func__);"
        store = "check(cudaMemcpy(&cell->pointer, copy + 1, sizeof *copy, cudaMemcpyHostToDevice), __func__);"
        probe_call(scene, caller, types, call, fill_from_host(scene, maker, caller, f"{fetch} {store}"))
        return
    if caller is not maker:
        caller.add(types)
        caller.add(f"extern {space} {alias} {table}[2];")
    scene.probe(caller, "table", f"x = {table}[x >> 1 & 1]({signature.arguments});")


def callback(scene: Scene) -> None:
    """A lent function calls back through a pointer that it is given."""
    actor, signature, name = scene.actor(), unique_signature(scene), scene.name("apply")
    head = f"__device__ unsigned {name}(unsigned (*function)({signature.parameters}), unsigned x)"
    scene.unit(rather_not=actor).add(f"{head} {{ return function({signature.arguments}) + 1u; }}")
    actor.add(f"{head};")
    first, second = (pointer_target(scene, signature, actor) for _ in range(2))
    scene.probe(actor, "callback", f"x = {name}(x & 2 ? {first} : {second}, x);")


def virtual_call(scene: Scene) -> None:
    """Objects are never deleted: virtual destructors would give all hierarchies a prototype in common."""
    caller, signature, base = scene.actor(), unique_signature(scene), scene.name("Base")
    root = " = 0;" if scene.chance() else f" {{ {signature.fold}return x; }}"
    types = f"struct {base} {{ __device__ virtual unsigned method({signature.parameters}) const{root} }};"
    call = f"(({base}*)cell->pointer)->method({signature.arguments})"
    makers = [caller if scene.chance(0.2) else scene.unit(rather_not=caller)]
    if scene.chance(0.35):
        makers.append(scene.unit(rather_not=makers[0]))
    for maker in makers:
        first, second = (derived_class(scene, signature, base, types, maker) for _ in range(2))
        new = f"x & 1 ? ({base}*)new {first}(x) : ({base}*)new {second}(x)"
        probe_call(scene, caller, types, call, fill_from_kernel(scene, maker, caller, new))


def derived_class(scene: Scene, signature: Signature, base: str, types: str, maker: Unit) -> str:
    name = scene.name("Derived")
    start = f"struct {name} : {base} {{ unsigned salt; __device__ explicit {name}(unsigned x) : salt(x) {{}}"
    method = f"method({signature.parameters}) const"
    salted = Signature(signature.parameters, signature.arguments, f"x += salt; {signature.fold}")
    maker.add(types)
    if scene.chance(0.7):
        maker.add(f"{start} __device__ unsigned {method} override {implementation(scene, salted, maker)} }};")
        return name
    owner = scene.unit(rather_not=maker)
    for unit in maker, owner:
        unit.add(types)
        unit.add(f"{start} __device__ unsigned {method} override; }};")
    owner.add(f"__device__ unsigned {name}::{method} {implementation(scene, salted, owner)}")
    return name
