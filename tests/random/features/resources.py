"""Kernels near a limit that plain rdc keeps them within. Inlining across files must not push them over."""

from inspections import too_little_stack, too_many_registers
from scene import Scene

REGISTERS_AT_1024_THREADS = 64
LARGE_FRAME_WORDS = 512  # twice the default stack


def frame(words: object) -> str:
    """Statements that fill a frame of this size and leave x as it was."""
    fill = f'_Pragma("unroll 1") for (unsigned i = 0; i < {words}; ++i) slots[i] = x + i;'
    return f"volatile unsigned slots[{words}]; {fill} x = slots[x % {words}] - x % {words};"


def many_live_values(count: int, start: str, rounds: str) -> str:
    """Statements that keep `count` values in registers. `start` gives the first value of number i."""
    each = f'_Pragma("unroll") for (int i = 0; i < {count}; ++i)'
    return f"""
    unsigned live[{count}];
    {each} live[i] = {start};
    _Pragma("unroll 1") for (unsigned round = 0; round < {rounds}; ++round) {{
      {each} live[i] = live[i] * live[(i + 7) % {count}] + 1;
    }}
    {each} x ^= live[i];
"""


def largest_block(scene: Scene) -> None:
    """All 1,024 threads call a function that takes most of the registers that such a block allows."""
    actor = scene.actor()
    statements = many_live_values(20, "(x >> i) + i", "(x & 3)")
    call = scene.call(scene.define(scene.provider(actor), "busy", statements), actor)
    gather = "all[threadIdx.x] = x; __syncthreads(); x += all[1023] ^ all[x % 1024];"
    kernel = scene.kernel(actor, "wide", f"__shared__ unsigned all[1024]; x += threadIdx.x; {call} {call} {gather}")
    scene.launch(actor, "wide", kernel, block="1024")
    scene.inspect(too_many_registers, kernel=kernel, most=REGISTERS_AT_1024_THREADS)


def large_frame(scene: Scene) -> None:
    """No other feature calls the function, as a recursion above it would leave the kernel the default stack."""
    actor, formula = scene.actor(), scene.formula()
    function = scene.define(scene.provider(actor), "roomy", f"{frame(LARGE_FRAME_WORDS)} {formula}")
    kernel = scene.probe(actor, "frame", scene.call(function, actor), expect=formula)
    scene.inspect(too_little_stack, kernel=kernel, least=4 * LARGE_FRAME_WORDS)


def recursion_over_a_frame(scene: Scene) -> None:
    """The default stack of 1 KB holds the leaf's frame once, and not at each of the six levels."""
    actor = scene.actor()
    walker = scene.pick(scene.providers(actor))
    owner = scene.provider(walker)
    if owner is walker:
        return  # the leaf would be inlined into each level
    for unit in actor, walker, owner:
        unit.needs_optimiser = True  # -G makes every frame large
    leaf = scene.call(scene.define(owner, "leaf", f"{frame(64)} {scene.scramble()}"), walker)
    name = scene.name("walk")
    head = f"__device__ unsigned {name}(unsigned x, unsigned depth)"
    walker.add(f"{head} {{ {leaf} return depth ? x ^ ({name}(x, depth - 1) >> 1) : x; }}")
    actor.add(f"{head};")
    # The cell holds 0, which the compiler cannot know, so it cannot unroll the recursion.
    scene.probe(actor, "deep", f"x = {name}(x, 5 + cell->value);")
