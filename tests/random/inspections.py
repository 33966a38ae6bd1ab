"""Faults that show in a binary's device code, without a GPU. Each function returns a complaint, or None."""

import sys
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[1] / "e2e"))
from modules import contains, cubins, fatbins, images, register_count, shared_bytes, together


def mangled(kernel: str) -> str:
    return f"_Z{len(kernel)}{kernel}P4Cellj"


def is_linked_by_the_driver(binary: Path) -> bool:
    """A module with no machine code may be empty, and point to relocatable PTX that lies elsewhere in the binary."""
    return any(not images(module) for module in fatbins(str(binary)))


def device_code(binary: Path) -> list[bytes]:
    return [binary.read_bytes()] if is_linked_by_the_driver(binary) else fatbins(str(binary))


def lacks_code_of(binary: Path, plain_object: Path) -> str | None:
    return None if contains(str(binary), str(plain_object)) else f"it lacks the device code of {plain_object.name}"


def modules_differ(binary: Path, kernels: tuple[str, ...]) -> str | None:
    if is_linked_by_the_driver(binary):
        return None
    return None if together(str(binary), *map(mangled, kernels)) else f"{', '.join(kernels)} are not in one module"


def too_many_registers(binary: Path, kernel: str, most: int) -> str | None:
    """There is no machine code to judge where the target is PTX only."""
    registers = register_count(str(binary), mangled(kernel)) if cubins(str(binary), mangled(kernel)) else 0
    return f"{kernel} takes {registers} registers, and its launch allows {most}" if registers > most else None


def too_little_shared_memory(binary: Path, kernel: str, least: int) -> str | None:
    size = shared_bytes(str(binary), mangled(kernel)) if cubins(str(binary), mangled(kernel)) else least
    return f"{kernel} has {size} bytes of static shared memory, and uses {least}" if size < least else None
