"""A __constant__ table that host code sets. A wrong build reads a copy, or folds the initial value."""

from program import Unit
from scene import Scene

LENGTH = 7


def constant_set_by_host(scene: Scene) -> None:
    """Where the definition is const, its own file may fold a known element, so the index is never known."""
    owner, name = scene.unit(), scene.name("settings")
    form = scene.rng.choice(["plain", "static", "declared const", "defined const"])
    initial = ", ".join(scene.number() for _ in range(LENGTH))
    start = {"static": "static __constant__", "defined const": "extern __constant__ const"}.get(form, "__constant__")
    owner.add(f"{start} unsigned {name}[{LENGTH}] = {{{initial}}};")
    if form != "static":
        scene.publish(owner, f"extern {start.removeprefix('extern ')} unsigned {name}[{LENGTH}];")
    index = f"x % {LENGTH}" if form == "defined const" or scene.chance() else "0"
    read = f"x += {name}[{index}];"

    def declared_in(unit: Unit) -> Unit:
        if unit is not owner:
            unit.add(f"extern __constant__ {'' if form == 'plain' else 'const '}unsigned {name}[{LENGTH}];")
        return unit

    def any_namer(units: list[Unit]) -> Unit:
        namers = [unit for unit in scene.users(owner) if unit in units]
        if form == "static" or (owner in namers and scene.chance()):
            return owner
        return declared_in(scene.pick(namers, owner))

    def probe(actor: Unit, statements: str) -> str:
        values = [scene.value() for _ in range(LENGTH)]
        copy = f"check(cudaMemcpyToSymbol({name}, values, sizeof values), __func__);"
        upload = f"unsigned values[] = {{{', '.join(f'{value}u' for value in values)}}}; {copy}"
        before = scene.host_function(any_namer(scene.providers(actor)), actor, "set", upload)
        return scene.probe(actor, "setting", statements, before, lambda x: x + values[x % LENGTH * (index != "0")])

    lender = any_namer(scene.units)
    borrower = scene.actor(using=lender)
    kernels = [probe(borrower, scene.call(scene.lend(lender, "setting", read), borrower))]
    kernels += [probe(reader, read) for reader in [any_namer(scene.units)] if not reader.passive]
    scene.expect_one_module(*kernels)
