"""One file's kernel stores an address and another's compares it. A wrong build gives each a copy of the thing."""

from program import Unit
from scene import Scene

from .indirect import unique_signature


def function_address(scene: Scene) -> None:
    owner, name, signature = scene.unit(), scene.name("compared"), unique_signature(scene)
    head = f"__device__ unsigned {name}({signature.parameters})"
    linkage = "static " if scene.chance(0.25) else ""
    owner.add(f"{linkage}{head} {{ {signature.fold}{scene.scramble()} return x; }}")
    compare(scene, owner, f"(const void*){name}", declaration="" if linkage else f"{head};")


def constant_address(scene: Scene) -> None:
    owner, name = scene.unit(), scene.name("sentinel")
    kind = scene.rng.choice(["__device__ const", "__device__ const", "__constant__", "__constant__ const"])
    declarator, initializer = scene.rng.choice(
        [(name, scene.number()), (name, "0"), (f"{name}[2]", f"{{{scene.number()}, {scene.number()}}}")]
    )
    linkage = scene.rng.choice(["", "static", "extern", "local"] if "const " in f"{kind} " else ["", "static"])
    if linkage == "local":
        definition = f"static const unsigned {declarator} = {initializer};"
        owner.add(f"__device__ const void* find_{name}() {{ {definition} return &{name}; }}")
        compare(scene, owner, f"find_{name}()", declaration=f"__device__ const void* find_{name}();")
        return
    owner.add(f"{linkage} {kind} unsigned {declarator} = {initializer};".lstrip())
    is_external = linkage == "extern" or (not linkage and kind == "__constant__")
    compare(scene, owner, f"(const void*)&{name}", f"extern {kind} unsigned {declarator};" if is_external else "")


def inline_function_address(scene: Scene) -> None:
    name, signature = scene.name("compared"), unique_signature(scene)
    start, instance = scene.rng.choice([("inline", name), ("template <int>", f"{name}<1>")])
    body = f"{{ {signature.fold}{scene.scramble()} return x; }}"
    compare_from_header(scene, f"{start} __device__ unsigned {name}({signature.parameters}) {body}", f"&{instance}")


def header_constant_address(scene: Scene) -> None:
    """Nothing changes the constant, so only its address makes it one thing."""
    name, value = scene.name("sentinel"), scene.number()
    in_function = f"{{ static const unsigned value = {value}; return &value; }}"
    forms = [
        (f"template <class T> __device__ T {name} = {value};", f"&{name}<unsigned>"),
        (f"template <class T> __constant__ T {name} = {value};", f"&{name}<unsigned>"),
        (f"inline __device__ const unsigned* {name}() {in_function}", f"{name}()"),
    ]
    compare_from_header(scene, *scene.rng.choice(forms))


def compare_from_header(scene: Scene, definition: str, address: str) -> None:
    owner, include = scene.unit(), scene.header(definition)
    owner.add(include)
    compare(scene, owner, f"(const void*){address}", include)


def lent_string_pointer(scene: Scene) -> None:
    """The optimiser puts the string's address in place of the constant pointer, so no named variable is left."""
    owner, name = scene.unit(), scene.name("label")
    head = f"__device__ const char* {name}(unsigned i)"
    owner.add(f'{head} {{ static const char* const text = "{name}"; return i == 1 ? text : nullptr; }}')
    compare(scene, owner, f"(const void*){name}(threadIdx.x + 1)", f"{head};")


def compare(scene: Scene, owner: Unit, address: str, declaration: str) -> None:
    """Other files name the thing through `declaration`, if it has one, or ask a lent function for its address."""

    def address_in(unit: Unit) -> str:
        if unit is owner:
            return address
        if declaration and scene.chance():
            unit.add(declaration)
            return address
        getter = scene.name("address")
        owner.add(f"__device__ const void* {getter}() {{ return {address}; }}")
        unit.add(f"__device__ const void* {getter}();")
        return f"{getter}()"

    if declaration:
        scene.publish(owner, declaration)
    comparer = scene.pick(scene.actors(using=owner))
    between = [unit for unit in scene.users(owner) if unit in scene.providers(comparer)]
    storer = owner if comparer is not owner and scene.chance(0.8) else scene.pick(between, comparer)
    store, fill = scene.remote_kernel(storer, comparer, "store", f"cell->pointer = (void*){address_in(storer)};")
    same = scene.probe(comparer, "same", f"x = cell->pointer == {address_in(comparer)};", fill, expect=lambda _: 1)
    scene.expect_one_module(store, same)
