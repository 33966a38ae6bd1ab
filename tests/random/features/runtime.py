"""Services that device code asks for: the driver's, which need no rdc, and libcudadevrt's, which do."""

from scene import Scene


def run_somewhere(scene: Scene, stem: str, statements: str, pure: bool) -> None:
    if scene.chance():
        scene.probe(scene.actor(), stem, statements)
    else:
        scene.probe_function(scene.lend(scene.unit(), stem, statements, pure))


def print_on_device(scene: Scene) -> None:
    run_somewhere(scene, "print", 'printf("device %u\\n", x);', pure=False)


def allocate_on_device(scene: Scene) -> None:
    allocate = "volatile unsigned* heap = (unsigned*)malloc(sizeof x);"
    run_somewhere(scene, "allocate", f"{allocate} *heap = x; x = *heap + 1u; free((void*)heap);", pure=True)


def query_device(scene: Scene) -> None:
    """Whole-program nvcc swaps in a stub, which returns 999."""
    run_somewhere(scene, "query", "int device = 7; x += cudaGetDevice(&device); x += device;", pure=True)


def launch_from_device(scene: Scene) -> None:
    """The parent does nothing after the launch, so it cannot race with the child."""
    actor = scene.actor()
    owner = scene.pick(scene.neighbours(actor))
    child, parent = scene.kernel(owner, "child", scene.body(owner).text), scene.name("parent_kernel")
    actor.add(f"__global__ void {child}(Cell* cell, unsigned x);")
    statements = f"{scene.body(actor).text} {child}<<<1, 1>>>(cell, x);"
    actor.add(f"__global__ void {parent}(Cell* cell, unsigned x) {{ {statements} }}")
    scene.launch(actor, "nested", parent)
