"""Direct calls between files."""

from program import APP
from scene import Scene


def plain(scene: Scene) -> None:
    """Every file that may have a step gets one."""
    for actor in scene.actors():
        scene.probe(actor, "plain", scene.body(actor).text if actor.bystander else scene.scramble())


def call_into_a_library(scene: Scene) -> None:
    """Whatever the other features have chosen, this much crosses."""
    owner = scene.pick([unit for unit in scene.units if unit.binary != APP])
    actor = scene.pick([unit for unit in scene.actors(using=owner) if unit.binary != owner.binary])
    formula = scene.formula()
    scene.probe(actor, "across", scene.call(scene.define(owner, "across", str(formula)), actor), expect=formula)


def chain(scene: Scene) -> None:
    """Each link is in another file than the last, so a long chain comes back to a file that it has left."""
    owner = scene.unit()
    body = scene.body(owner)
    function = scene.lend(owner, "leaf", body.text, body.pure)
    for _ in range(scene.rng.randint(0, 3)):
        owner = scene.user(owner)
        function = scene.lend(owner, "link", f"{scene.call(function, owner)} {scene.scramble()}", function.pure)
    scene.probe_function(function)


def dead_code(scene: Scene) -> None:
    """An import that whole-program mode discards, and that shows only if something else promotes its file."""
    provider = scene.unit()
    callee = scene.lend(provider, "rarely_called", scene.scramble(), pure=True)
    owner = scene.user(provider)
    owner.add(f"__device__ unsigned {scene.name('dead')}(unsigned x) {{ {scene.call(callee, owner)} return x; }}")


def recursion(scene: Scene) -> None:
    """Two functions call each other, not deeply: the default stack is 1 KB and -G makes frames large."""
    first = scene.unit()
    second = scene.neighbour(first)
    ping, pong = scene.name("ping"), scene.name("pong")
    for owner, name, other in (first, ping, pong), (second, pong, ping):
        owner.add(f"__device__ unsigned {other}(unsigned x, unsigned depth);")
        owner.add(
            f"__device__ unsigned {name}(unsigned x, unsigned depth) "
            f"{{ {scene.scramble()} return depth ? x ^ ({other}(x, depth - 1) >> 1) : x; }}"
        )
    scene.probe_function(scene.lend(first, "recurse", f"x = {ping}(x, 1 + x % 3);", pure=True))


def instantiated_template(scene: Scene) -> None:
    actor = scene.actor()
    owner = scene.provider(actor)
    name = scene.name("generic")
    spaces = scene.rng.choice(["__device__", "__host__ __device__"])
    head = f"template <class T> {spaces} T {name}(T x)"
    actor.add(f"{head};")
    owner.add(f"{head} {{ {scene.scramble()} return x; }}")
    for kind in "unsigned", "unsigned long":
        owner.add(f"template {spaces} {kind} {name}<{kind}>({kind});")
    scene.probe(actor, "generic", f"x = {name}(x); x = unsigned({name}<unsigned long>(x) >> 16);")
