"""Shared memory that is declared in one file and defined in another."""

from inspections import too_little_shared_memory
from program import Unit
from scene import Scene

THREADS = 64


def shared_struct_in_third_file(scene: Scene) -> None:
    """NCCL's pattern. To a whole-program file the declaration means dynamic shared memory, of which there is none."""
    actor = scene.actor()
    reader = scene.provider(actor)
    owner = scene.pick(scene.units, actor, reader)
    if scene.chance():
        # Nothing else draws this file into the join.
        owner = Unit(scene.name("storage"), actor.binary, passive=True)
        scene.program.units.append(owner)
        scene.program.odds_of_no_lto = 0.6  # LTO makes do with the declaration
    name, rows = scene.name("block"), scene.rng.randint(8, 32)
    include = scene.header(
        f"struct Type_{name} {{ unsigned values[{rows}][{THREADS}]; }};\nextern __shared__ Type_{name} {name};"
    )
    for unit in actor, reader, owner:
        unit.add(include)
    owner.add(f"__shared__ Type_{name} {name};")
    read = scene.call(scene.define(reader, "read_block", f"x += {name}.values[x % {rows}][x % {THREADS}];"), actor)
    fill = f"for (unsigned row = 0; row < {rows}; ++row) {name}.values[row][threadIdx.x] = row * 1000 + threadIdx.x;"
    kernel = scene.kernel(actor, "block", f"{fill} __syncthreads(); {read}")
    scene.launch(actor, "block", kernel, expect=lambda x: x + x % rows * 1000 + x % THREADS, block=str(THREADS))
    scene.inspect(too_little_shared_memory, kernel=kernel, least=rows * THREADS * 4)
