"""Faults that show in a binary's device code, without a GPU. Each function returns a complaint, or None."""

import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[1] / "e2e"))
from modules import (
    apart,
    contains,
    copy_count,
    cubins,
    fatbins,
    holders,
    images,
    register_count,
    shared_bytes,
    stack_bytes,
    together,
)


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
    if is_linked_by_the_driver(binary) or not any(holders(str(binary), mangled(kernel)) for kernel in kernels):
        return None
    return None if together(str(binary), *map(mangled, kernels)) else f"{', '.join(kernels)} are not in one module"


def modules_coincide(binary: Path, first: str, second: str) -> str | None:
    if is_linked_by_the_driver(binary):
        return None
    return None if apart(str(binary), mangled(first), mangled(second)) else f"{first} and {second} are in one module"


def measure(figure: Callable[[str, str], int], binary: Path, kernel: str, otherwise: int) -> int:
    """There is no machine code to judge where the target is PTX only."""
    return figure(str(binary), mangled(kernel)) if cubins(str(binary), mangled(kernel)) else otherwise


def is_not_one_variable(binary: Path, kernel: str, name: str) -> str | None:
    count = measure(partial(copy_count, name=name), binary, kernel, otherwise=1)
    return None if count == 1 else f"the module of {kernel} has {count} copies of {name}"


def too_many_registers(binary: Path, kernel: str, most: int) -> str | None:
    registers = measure(register_count, binary, kernel, otherwise=0)
    return f"{kernel} takes {registers} registers, and its launch allows {most}" if registers > most else None


def too_little_stack(binary: Path, kernel: str, least: int) -> str | None:
    size = measure(stack_bytes, binary, kernel, otherwise=least)
    return f"{kernel} reserves {size} bytes of stack, and uses {least}" if size < least else None


def too_little_shared_memory(binary: Path, kernel: str, least: int) -> str | None:
    size = measure(shared_bytes, binary, kernel, otherwise=least)
    return f"{kernel} has {size} bytes of static shared memory, and uses {least}" if size < least else None


def too_much_shared_memory(binary: Path, kernel: str, limit: int) -> str | None:
    size = measure(shared_bytes, binary, kernel, otherwise=0)
    return f"{kernel} has {size} bytes of static shared memory, and uses none" if size >= limit else None


def misaligned_dynamic_memory(binary: Path, kernel: str, alignment: int) -> str | None:
    start = measure(shared_bytes, binary, kernel, otherwise=0)
    return f"{kernel}'s dynamic shared memory is misaligned, at {start}" if start % alignment else None
