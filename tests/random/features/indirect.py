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
    """A call joins each file that lets out a function of its type, so no two features get as many parameters."""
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
    owner = taker if scene.chance(0.75) else scene.pick(scene.providers(taker))
    name = scene.name("target")
    linkage = "static " if owner is taker and scene.chance() else ""
    head = f"{linkage}__device__ unsigned {name}({signature.parameters})"
    taker.add(f"{head};")
    owner.add(f"{head} {implementation(scene, signature, owner)}")
    return name


def fill_from_host(scene: Scene, maker: Unit, caller: Unit, statements: str) -> str:
    name = scene.name("fill")
    maker.add(f"void {name}(Cell* cell) {{ {statements} result(cell, __func__); }}")
    caller.add(f"void {name}(Cell* cell);")
    return f"{name}(cell);"


def probe_crossing(
    scene: Scene,
    maker: Unit,
    caller: Unit,
    types: str,
    pointer: str,
    call: str,
    imports: bool = False,
    before: str = "",
) -> str:
    """One of `maker`'s kernels puts the pointer in the cell, and `caller` calls it. Returns the caller's kernel."""
    make, fill = scene.remote_kernel(maker, caller, "make", f"cell->pointer = (void*)({pointer});", scene.value() >> 1)
    kernel = probe_call(scene, caller, types, call, f"{before} {fill}", imports)
    scene.expect_one_module(make, kernel)
    return kernel


def probe_call(scene: Scene, caller: Unit, types: str, call: str, fill: str, imports: bool = False) -> str:
    """Makes the indirect call in the caller's kernel, or in a function that another file lends it.

    A caller that may have a target of its own must import something. If plain nvcc built it, a join that cost one of
    its kernels anything would rightly be left apart.
    """
    if scene.chance(0.25):
        relay, name = scene.provider(caller), scene.name("relay")
        head = f"__device__ unsigned {name}(Cell* cell, unsigned x)"
        relay.add(types)
        relay.add(f"{head} {{ return {call}; }}")
        caller.add(f"{head};")
        call = f"{name}(cell, x)"
    else:
        caller.add(types)
    borrowed = scene.borrow(caller)[0] if imports else ""
    return scene.probe(caller, "indirect", f"x = {call}; {borrowed}", before=fill)


def function_pointer(scene: Scene) -> None:
    """Only the maker lets out a function of this type, so a caller in another file has no target of its own."""
    caller, signature, alias = scene.actor(), unique_signature(scene), scene.name("Pointer")
    maker = caller if scene.chance(0.2) else scene.provider(caller)
    types = f"typedef unsigned (*{alias})({signature.parameters});"
    maker.add(types)
    first, second = (pointer_target(scene, signature, maker) for _ in range(2))
    call = f"(({alias})cell->pointer)({signature.arguments})"
    route = scene.rng.choice(["kernel", "kernel", "host copy", "extern table"])
    if route == "kernel":
        probe_crossing(scene, maker, caller, types, f"x & 1 ? {first} : {second}", call)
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
    scene.provider(actor).add(f"{head} {{ return function({signature.arguments}) + 1u; }}")
    actor.add(f"{head};")
    first, second = (pointer_target(scene, signature, actor) for _ in range(2))
    scene.probe(actor, "callback", f"x = {name}(x & 2 ? {first} : {second}, x);")


def pointer_handed_down(scene: Scene) -> None:
    """One file takes the address of a function, and a kernel of the function's own file calls it."""
    actor, signature, name = scene.actor(), unique_signature(scene), scene.name("target")
    owner, head = scene.provider(actor), f"__device__ unsigned {name}({signature.parameters})"
    owner.add(f"{head} {implementation(scene, signature, owner)}")
    actor.add(f"{head};")
    call = f"cell->value = ((decltype(&{name}))cell->pointer)({signature.arguments});"
    _, make = scene.remote_kernel(actor, actor, "make", f"cell->pointer = (void*){name};")
    _, use = scene.remote_kernel(owner, actor, "use", call, scene.value())
    scene.probe(actor, "handed", "x += cell->value;", f"{make} {use}")


def virtual_call(scene: Scene) -> None:
    """Objects are never deleted: virtual destructors would give all hierarchies a prototype in common."""
    caller, signature, base = scene.actor(), unique_signature(scene), scene.name("Base")
    root = " = 0;" if scene.chance() else f" {{ {signature.fold}return x; }}"
    types = f"struct {base} {{ __device__ virtual unsigned method({signature.parameters}) const{root} }};"
    call = f"(({base}*)cell->pointer)->method({signature.arguments})"
    makers = [caller if scene.chance(0.2) else scene.provider(caller)]
    if scene.chance(0.35):
        makers.append(scene.pick(scene.providers(caller), makers[0]))
    for maker in makers:
        first, second = (derived_class(scene, signature, base, types, maker) for _ in range(2))
        new = f"x & 1 ? ({base}*)new {first}(x) : ({base}*)new {second}(x)"
        probe_crossing(scene, maker, caller, types, new, call, imports=len(makers) > 1)


def derived_class(scene: Scene, signature: Signature, base: str, types: str, maker: Unit) -> str:
    name = scene.name("Derived")
    start = f"struct {name} : {base} {{ unsigned salt; __device__ explicit {name}(unsigned x) : salt(x) {{}}"
    method = f"method({signature.parameters}) const"
    salted = Signature(signature.parameters, signature.arguments, f"x += salt; {signature.fold}")
    maker.add(types)
    if scene.chance(0.7):
        maker.add(f"{start} __device__ unsigned {method} override {implementation(scene, salted, maker)} }};")
        return name
    owner = scene.provider(maker)
    for unit in maker, owner:
        unit.add(types)
        unit.add(f"{start} __device__ unsigned {method} override; }};")
    owner.add(f"__device__ unsigned {name}::{method} {implementation(scene, salted, owner)}")
    return name
