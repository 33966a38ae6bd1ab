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
    index = f"x % {LENGTH}" if form == "defined const" or scene.chance() else "0"
    read = f"x += {name}[{index}];"

    def declared_in(unit: Unit) -> Unit:
        if unit is not owner:
            unit.add(f"extern __constant__ {'' if form == 'plain' else 'const '}unsigned {name}[{LENGTH}];")
        return unit

    def any_namer() -> Unit:
        return owner if form == "static" or scene.chance() else declared_in(scene.unit(rather_not=owner))

    def probe(actor: Unit, statements: str) -> str:
        values = [scene.value() for _ in range(LENGTH)]
        copy = f"check(cudaMemcpyToSymbol({name}, values, sizeof values), __func__);"
        upload = f"unsigned values[] = {{{', '.join(f'{value}u' for value in values)}}}; {copy}"
        before = scene.host_function(setter, actor, "set", upload)
        return scene.probe(actor, "setting", statements, before, lambda x: x + values[x % LENGTH * (index != "0")])

    setter, lender = any_namer(), any_namer()
    borrower = scene.actor(rather_not=lender)
    kernels = [probe(borrower, scene.call(scene.lend(lender, "setting", read), borrower))]
    kernels += [probe(reader, read) for reader in [any_namer()] if not reader.passive]
    scene.expect_one_module(*kernels)
