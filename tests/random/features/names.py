"""Names that look like PTX's, the compiler's, the toolkit's or autordc's. They must decide nothing."""

from scene import Scene

INSTRUCTIONS = ["bra", "call", "bra", "call", "ret", "mov", "ld", "st", "bar", "trap"]
COMPILERS_OWN = ["__const_table", "__unnamed_table", "__cudart_table"]
FUNCTIONS = ["cudaHelper", "cudaLaunchDeviceHelper", "cudaSymbolHash", "cudaGetDeviceRank", "cnpHelper", "__helper"]
WITH_DOLLARS = ["count$1", "table$own", "table$file", "scale$direct"]
FOLDERS = ["", "cuda/include/", "targets/x86_64-linux/include/crt/"]


def awkward_variable_name(scene: Scene) -> None:
    """An array, so that PTX names it as a bare operand. The owner and another file both update it."""
    name = scene.rng.choice(scene.rng.choice([INSTRUCTIONS, COMPILERS_OWN, WITH_DOLLARS]))
    name = scene.name(name) if name in scene.program.awkward_names else name
    scene.program.awkward_names.add(name)
    owner, is_static = scene.actor(), scene.chance(0.3)
    owner.add(f"{'static ' * is_static}__device__ unsigned {name}[2] = {{{scene.number()}, {scene.number()}}};")
    update = f"x += {name}[x >> 1 & 1]; {name}[x >> 2 & 1] = x;"
    kernels = [scene.probe(owner, "awkward", update)]

    user = owner if is_static else scene.user(owner)
    if user is not owner:
        scene.publish(owner, f"extern __device__ unsigned {name}[2];")
        user.add(scene.header(f"extern __device__ unsigned {name}[2];", scene.rng.choice(FOLDERS)))
    if is_static or user.passive:
        kernels.append(scene.probe_function(scene.lend(user, "awkward", update)))
    else:
        kernels.append(scene.probe(user, "awkward", update))
    scene.expect_one_module(*kernels)


def awkward_function_name(scene: Scene) -> None:
    actor, name, formula = scene.actor(), scene.name(scene.rng.choice(FUNCTIONS + WITH_DOLLARS)), scene.formula()
    head = scene.rng.choice(['extern "C" ', 'extern "C" ', ""]) + f"__device__ unsigned {name}(unsigned x)"
    actor.add(scene.header(f"{head};", scene.rng.choice(FOLDERS)))
    scene.provider(actor).add(f"{head} {{ {formula} return x; }}")
    scene.probe(actor, "awkward", f"x = {name}(x);", expect=formula)


def awkward_file_name(scene: Scene) -> None:
    """A file's name goes into its module ID, and this one is like libcudadevrt's."""
    unit = scene.library() if scene.chance(0.7) else scene.actor()
    unit.name = scene.name("cuda_device_runtime")
    call, formula = scene.borrow(unit)
    scene.expect_one_module(scene.probe(unit, "awkward_file", call, expect=formula))
