"""Launches from the host that depend on how and when kernels are registered."""

from scene import Scene


def launch_from_another_file(scene: Scene) -> None:
    actor = scene.actor()
    owner = scene.neighbour(actor)
    kernel = scene.kernel(owner, "remote", scene.body(owner).text)
    actor.add(f"__global__ void {kernel}(Cell* cell, unsigned x);")
    scene.launch(actor, "remote", kernel)


def template_instantiated_elsewhere(scene: Scene) -> None:
    actor = scene.actor()
    owner = scene.neighbour(actor)
    name, argument = scene.name("explicit_kernel"), scene.number()
    head = f"template <unsigned N> __global__ void {name}(Cell* cell, unsigned x)"
    actor.add(f"{head};")
    owner.add(f"{head} {{ {scene.body(owner).text} cell->value = x + N; }}")
    owner.add(f"template __global__ void {name}<{argument}>(Cell*, unsigned);")
    scene.launch(actor, "explicit", f"{name}<{argument}>")


def template_instantiated_everywhere(scene: Scene) -> None:
    """The kernel has no state of its own, so it means the same whether its copies are folded or not."""
    actors = scene.actors()
    name, argument, body = scene.name("implicit_kernel"), scene.number(), scene.body(*actors)
    head = f"template <unsigned N> __global__ void {name}(Cell* cell, unsigned x)"
    for actor in actors:
        actor.add(f"{head} {{ {body.text} cell->value = x + N; }}")
        scene.launch(actor, "implicit", f"{name}<{argument}>")


def template_configured_elsewhere(scene: Scene) -> None:
    """One file only raises the kernel's limit on dynamic shared memory, and another's launch needs that."""
    actor, name, tile, formula = scene.actor(), scene.name("big") + "_kernel", scene.name("tile"), scene.formula()
    other = scene.neighbour(actor)
    exchange = f"{tile}[20000 + threadIdx.x] = x; __syncthreads(); cell->value = {tile}[20000];"
    head = f"template <class T> __global__ void {name}(Cell* cell, T x)"
    include = scene.header(f"{head} {{ extern __shared__ unsigned {tile}[]; {formula} {exchange} }}")
    actor.add(include)
    other.add(include)
    kernel, size = f"{name}<unsigned>", 96 << 10
    configure = f"check(cudaFuncSetAttribute({kernel}, cudaFuncAttributeMaxDynamicSharedMemorySize, {size}), __func__);"
    scene.launch(actor, "big", kernel, scene.host_function(other, actor, "configure", configure), formula, shared=size)
    scene.expect_one_binding(name)


def launch_from_global_constructor(scene: Scene) -> None:
    """Plain rdc registers kernels too late for this, so the oracle launches from main: the kernel must be pure."""
    actor = scene.actor()
    statements = scene.body(actor, pure=True).text
    provider = scene.provider(actor)
    statements += " " + scene.call(scene.lend(provider, "early", scene.scramble(), pure=True), actor)
    kernel, launch = scene.kernel(actor, "early", statements), scene.name("early_launch")
    run = f"Cell* cell = new_cell(); {kernel}<<<1, 1>>>(cell, {scene.number()}); return result(cell, __func__);"
    actor.add(f"static unsigned {launch}() {{ {run} }}")
    actor.add(
        f"#ifdef ORACLE\n#define {launch}_result {launch}()\n"
        f"#else\nstatic unsigned {launch}_result = {launch}();\n#endif"
    )
    scene.step(actor, "early", f"show({launch}_result, __func__);")
