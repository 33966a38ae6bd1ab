"""Faults that show in a binary's device code, without a GPU. Each function returns a complaint, or None."""

import struct
import sys
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[1] / "e2e"))
from modules import CUBIN, contains, fatbins, holders, images, section, together

REGISTER_COUNT = b"\x04\x2f\x08\x00"  # the head of an EIATTR_REGCOUNT entry in .nv.info
SYMBOL_SIZE = 24


def mangled(kernel: str) -> str:
    return f"_Z{len(kernel)}{kernel}P4Cellj"


def cubins(binary: Path, kernel: str) -> list[bytes]:
    """There are none where the target is PTX only."""
    modules = holders(str(binary), mangled(kernel))
    return [body for module in modules for kind, _, body in images(module) if kind == CUBIN]


def device_code(binary: Path) -> list[bytes]:
    return fatbins(str(binary))


def lacks_code_of(binary: Path, plain_object: Path) -> str | None:
    return None if contains(str(binary), str(plain_object)) else f"it lacks the device code of {plain_object.name}"


def modules_differ(binary: Path, kernels: tuple[str, ...]) -> str | None:
    return None if together(str(binary), *map(mangled, kernels)) else f"{', '.join(kernels)} are not in one module"


def too_many_registers(binary: Path, kernel: str, most: int) -> str | None:
    for cubin in cubins(binary, kernel):
        names, symbols, info = (section(cubin, name) for name in (b".strtab", b".symtab", b".nv.info"))
        for at in (at for at in range(0, len(info), 4) if info.startswith(REGISTER_COUNT, at)):
            symbol, registers = struct.unpack_from("<II", info, at + len(REGISTER_COUNT))
            (name,) = struct.unpack_from("<I", symbols, SYMBOL_SIZE * symbol)
            if registers > most and names.startswith(mangled(kernel).encode() + b"\0", name):
                return f"{kernel} takes {registers} registers, and its launch allows {most}"
    return None


def too_little_shared_memory(binary: Path, kernel: str, least: int) -> str | None:
    for cubin in cubins(binary, kernel):
        # The section has a size but no bytes in the file, so padding stands in for them.
        size = len(section(cubin + bytes(least), f".nv.shared.{mangled(kernel)}".encode()))
        if size < least:
            return f"{kernel} has {size} bytes of static shared memory, and uses {least}"
    return None
