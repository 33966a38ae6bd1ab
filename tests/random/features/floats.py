"""Floating-point results whose bits show which file's options were used."""

from program import Unit
from scene import Scene

OPTIONS = ["", "", "-use_fast_math", "-use_fast_math", "-ftz=true", "-prec-div=false", "-prec-sqrt=false"]

# Both lie in [1, 2), and come from x, so nothing is folded.
A, B = "__uint_as_float(0x3f800000u | x >> 9)", "__uint_as_float(0x3f800000u | x * 2654435761u >> 9)"

# Each is one operation, whose result goes on as an integer, so inlining gives it nothing to fuse with.
OPERATIONS = {
    "denormal": f"__uint_as_float(x >> 10 | 1) * {B}",  # -ftz makes it 0
    "quotient": f"{A} / {B}",  # an approximation is off in the last bits
    # Fast math makes a quotient 0 when the divisor is above 2^126.
    "huge_divisor": "__uint_as_float(0x7e000000u | x >> 9) / __uint_as_float(0x7f000000u | x * 40503u >> 9)",
    "root": f"sqrtf({A})",
}


def float_rules_per_file(scene: Scene) -> None:
    """A lender and its borrower each do the same operation, under their own rules."""
    actor = scene.actor()
    owner = scene.provider(actor)
    for unit in actor, owner:
        if unit.float_options is None:
            unit.float_options = scene.rng.choice(OPTIONS) + scene.rng.choice(["", "", " -fmad=false"])
    # The math header triples a file's compile time, so only an option about roots is worth one.
    with_root = "-prec-sqrt=false" in f"{actor.float_options}{owner.float_options}"
    owner.needs_math_header |= with_root
    for stem in [stem for stem in OPERATIONS if stem != "root" or with_root]:
        # Several rounds, as an approximation is often exact.
        statements = f"for (int i = 0; i < 8; ++i) x = x * 5u + __float_as_uint({OPERATIONS[stem]});"
        lent = scene.call(scene.lend(owner, stem, statements, pure=True), actor)
        scene.probe(actor, f"lent_{stem}", lent)
        if stem != "root":
            scene.probe(actor, f"own_{stem}", f"{statements} {lent}")
    if "-fmad=false" in owner.float_options:
        probe_unfused(scene, actor, owner, " + c", "")


def unfused_floats(scene: Scene) -> None:
    scene.program.needs_unfused_floats = True
    actor = scene.actor()
    probe_unfused(scene, actor, scene.provider(actor), *scene.rng.choice([(" + c", ""), ("", " + c")]))


def probe_unfused(scene: Scene, actor: Unit, owner: Unit, inside: str, outside: str) -> None:
    """(1 + 2^-13) * (1 - 2^-13) - 1 is 0 when the product is rounded, and -2^-26 when it is fused."""
    name = scene.name("multiply")
    head = f"__device__ float {name}(float a, float b, float c)"
    actor.add(f"{head};")
    owner.add(f"{head} {{ return a * b{inside}; }}")
    # The cell holds 0, which the compiler cannot know, so it cannot fold the sum.
    operands = "float a = __uint_as_float(0x3f800400u + cell->value), b = 2 - a, c = -1;"
    scene.probe(actor, "unfused", f"{operands} x = __float_as_uint({name}(a, b, c){outside});", expect=lambda _: 0)
