"""An edit after the first build. The rebuild has a warm cache, which must not give back old code."""

from program import Edit, Unit
from scene import Formula, Scene


def edit(scene: Scene) -> None:
    """The generator knows both results, so the oracle is not built again."""
    unit = scene.pick([unit for unit in scene.units if not unit.prebuilt])
    before, after = scene.formula(), scene.formula()
    kind = scene.rng.choice([edit_function, edit_initial_value, edit_in_a_call])
    statements, old, new = kind(scene, unit, before, after)
    function = scene.define(unit, "edited", statements)
    scene.publish(unit, function.declaration)
    expected = {}
    # Sometimes the file's own kernel does not call it, since that decides whether the object carries its twin.
    for actor in [actor for actor in scene.actors(using=unit) if actor is not unit or scene.chance()] or [unit]:
        step = scene.launch(actor, "edited", scene.kernel(actor, "edited", scene.call(function, actor)), expect=before)
        expected[step.name] = after(step.argument)
    scene.program.edit = Edit(unit, old, new, expected)


# Each returns the statements of the edited function, and the text in its file before and after.


def edit_function(scene: Scene, unit: Unit, before: Formula, after: Formula) -> tuple[str, str, str]:
    return str(before), str(before), str(after)


def edit_initial_value(scene: Scene, unit: Unit, before: Formula, after: Formula) -> tuple[str, str, str]:
    name, space = scene.name("edited_table"), scene.rng.choice(["__device__", "__constant__", "__device__ const"])
    old, new = (f"{space} unsigned {name}[2] = {{{it.factor}u, {it.offset}u}};" for it in (before, after))
    unit.add(old)
    return f"x = x * {name}[0] + {name}[1];", old, new


def edit_in_a_call(scene: Scene, unit: Unit, before: Formula, after: Formula) -> tuple[str, str, str]:
    """The file may become an importer, and another a provider."""
    callee = scene.define(scene.provider(unit), "newly_called", str(after))
    return str(before), str(before), scene.call(callee, unit)
