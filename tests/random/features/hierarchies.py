"""Virtual calls on classes with several levels and several bases, whose overrides may be in any file."""

from program import Unit
from scene import Scene

from .indirect import Signature, probe_crossing, unique_signature


def class_hierarchy(scene: Scene) -> None:
    """Leaf derives from Middle and Side, and Middle from Root. A call goes through any of the three bases."""
    root, middle, side, leaf, other = (scene.name(stem) for stem in ("Root", "Middle", "Side", "Leaf", "Other"))
    methods = {"first": unique_signature(scene), "second": unique_signature(scene)}
    definitions: list[str] = []

    def override(owner: str, method: str) -> str:
        head, body = f"{method}({methods[method].parameters}) const", implementation(scene, methods[method])
        if scene.chance(0.6):
            return f"__device__ unsigned {head} override {body}"
        definitions.append(f"__device__ unsigned {owner}::{head} {body}")
        return f"__device__ unsigned {head} override;"

    def abstract(method: str) -> str:
        return f"__device__ virtual unsigned {method}({methods[method].parameters}) const = 0;"

    # Each base has data, so that a call which does not adjust `this` reads the wrong salt.
    inheritance = "virtual " if scene.chance(0.2) else ""
    bases = ", ".join(scene.rng.sample([middle, side], 2))
    classes = [
        f"struct {root} {{ unsigned salt = {scene.number()}; {abstract('first')} }};",
        f"struct {side} {{ unsigned padding = {scene.number()}; {abstract('second')} }};",
        f"struct {middle} : {inheritance}{root} {{ {override(middle, 'first')} }};",
        f"struct {leaf} : {bases} {{ {override(leaf, 'first')} {override(leaf, 'second')} }};",
        f"struct {other} : {bases} {{ {override(other, 'second')} }};",
    ]
    types = scene.header("\n".join(classes))
    caller = scene.actor()
    makers = [scene.provider(caller)] + [caller] * scene.chance(0.4)
    # A vtable names its bases' methods, so one binary has them all.
    home = scene.neighbours(scene.pick(scene.providers(caller, *makers)))
    for definition in definitions:
        with_types(scene.pick(home), types).add(definition)
    for view, method in scene.rng.sample([(root, "first"), (middle, "first"), (side, "second")], 2):
        call = f"(({view}*)cell->pointer)->{method}({methods[method].arguments})"
        for maker in makers:
            new = f"x & 1 ? static_cast<{view}*>(new {leaf}) : static_cast<{view}*>(new {other})"
            probe_crossing(scene, with_types(maker, types), caller, types, new, call, imports=len(makers) > 1)


def implementation(scene: Scene, signature: Signature) -> str:
    return f"{{ x += salt; {signature.fold}{scene.scramble()} return x; }}"


def with_types(unit: Unit, types: str) -> Unit:
    unit.add(types)
    return unit
