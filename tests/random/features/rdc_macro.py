"""Headers that switch on __CUDACC_RDC__, as those of frameworks do."""

from scene import Formula, Scene

from .header_state import State, state_name


def header_forbids_rdc(scene: Scene) -> None:
    """Kokkos, when it is configured without rdc."""
    if not scene.agrees_on_rdc_macro(False):
        return
    include = scene.header('#if defined(__CUDACC_RDC__) && !defined(ORACLE)\n#error "configured without rdc"\n#endif')
    for unit in scene.units:
        unit.add(include)
    actor = scene.actor()
    call, formula = scene.borrow(actor)
    scene.probe(actor, "forbidden", call, expect=formula)


def state_per_file_without_rdc(scene: Scene) -> None:
    """desul has one variable under rdc, and otherwise a copy in each file, which that file fills before a launch."""
    if not scene.agrees_on_rdc_macro(False):
        return
    actor, name, value = scene.actor(), scene.name("locks"), scene.value()
    upload = f"check(cudaMemcpyToSymbol({name}, &host_{name}, sizeof host_{name}), __func__);"
    include = scene.header(
        f"extern unsigned host_{name};\n"
        f"#ifdef __CUDACC_RDC__\nextern __constant__ unsigned {name};\ninline void ensure_{name}() {{}}\n"
        f"#else\nstatic __constant__ unsigned {name};\nstatic inline void ensure_{name}() {{ {upload} }}\n#endif"
    )
    lender = scene.provider(actor)
    owner = scene.pick(scene.neighbours(lender))  # a library gives the macro only if it has the definition
    for unit in owner, actor, lender:
        unit.add(include)
    owner.add(f"unsigned host_{name};\n#ifdef __CUDACC_RDC__\n__constant__ unsigned {name};\n#endif")
    before = [
        scene.host_function(owner, actor, "initialise", f"host_{name} = {value}u; {upload}"),
        scene.host_function(lender, actor, "prepare", f"ensure_{name}();"),
        f"ensure_{name}();",
    ]
    lent = scene.call(scene.define(lender, "lock", f"x = x * 3u + {name};"), actor)
    scene.probe(actor, "locks", f"x += {name}; {lent}", " ".join(before), Formula(3, 4 * value))


def library_state_is_static_without_rdc(scene: Scene) -> None:
    """NVSHMEM's -dc library sets one extern variable. Without the macro, a file reads a static one that nobody sets."""
    if not scene.agrees_on_rdc_macro(True):
        return
    library, name, value = scene.library(), scene.name("job_state"), scene.value()
    variable = f"{scene.rng.choice(['__constant__', '__device__'])} unsigned {name};"
    include = scene.header(f"#ifdef __CUDACC_RDC__\nextern {variable}\n#else\nstatic {variable}\n#endif")
    library.add(include)
    library.add(variable)
    upload = f"unsigned value = {value}u; check(cudaMemcpyToSymbol({name}, &value, sizeof value), __func__);"

    actor = scene.actor()
    reader = scene.rng.choice([actor, scene.unit()])
    reader.add(include)
    read = f"x += {name};"
    statements = read if reader is actor else scene.call(scene.define(reader, "rank", read), actor)
    kernels = [
        scene.probe(unit, "job", text, scene.host_function(library, unit, "start", upload), Formula(1, value))
        for unit, text in [(actor, statements), (library, read)]
    ]
    scene.expect_one_module(*kernels)


def extern_state_owned_by_plain_file(scene: Scene) -> None:
    """An importer's kernel and the owner's host code share a variable that is static without the macro."""
    if not scene.agrees_on_rdc_macro(True):
        return
    actor, name = scene.actor(), state_name(scene)
    owner = scene.provider(actor)
    state = State(name, f"__device__ unsigned {name};", name)
    variable = state.definition
    include = scene.header(f"#ifdef __CUDACC_RDC__\nextern {variable}\n#else\nstatic {variable}\n#endif")
    actor.add(include)
    owner.add(include)
    owner.add(f"#ifdef __CUDACC_RDC__\n{variable}\n#endif")
    ways = [(state.download(), f"{name} += x;"), (state.upload(scene.value()), f"x += {name};")]
    on_host, on_device = scene.rng.choice(ways)
    before = scene.host_function(owner, actor, "access", on_host)
    scene.expect_one_binding(name, scene.probe(actor, "owned", f"{on_device} {scene.borrow(actor)[0]}", before))


def static_named_like_library_state(scene: Scene) -> None:
    """This one is static under rdc too, so it stays private."""
    name = scene.name("counter")
    for unit, linkage in (scene.library(), ""), (scene.actor(), "static "):
        unit.add(f"{linkage}__device__ unsigned {name} = {scene.number()};")
        scene.probe(unit, "counter", f"{name} += x; x = {name};")


def importer_needs_rdc_macro(scene: Scene) -> None:
    """Without the macro the file does not compile, or asks for a function that nobody has."""
    if not scene.agrees_on_rdc_macro(True):
        return
    actor, name, formula = scene.actor(), scene.name("only_with_rdc"), scene.formula()
    head = f"__device__ unsigned {name}(unsigned x)"
    scene.provider(actor).add(f"{head} {{ {formula} return x; }}")
    undeclared = f"#ifdef __CUDACC_RDC__\n{head};\n#endif"
    renamed = f"#ifndef __CUDACC_RDC__\n#define {name} {name}_missing\n#endif\n{head};"
    actor.add(scene.header(scene.rng.choice([undeclared, renamed])))
    scene.probe(actor, "branch", f"x = {name}(x);", expect=formula)
