"""Install conda-forge packages where there is no conda client: conda_create.py PREFIX SPEC...

py-rattler is the solver and installer of pixi, published by its makers at prefix.dev.
"""

import asyncio
import sys
from pathlib import Path

import rattler


async def create(prefix: Path, specs: list[str]) -> None:
    records = await rattler.solve(["conda-forge"], specs, virtual_packages=rattler.VirtualPackage.detect())
    await rattler.install(records, prefix, show_progress=sys.stderr.isatty())


if __name__ == "__main__":
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    asyncio.run(create(Path(sys.argv[1]).absolute(), sys.argv[2:]))
