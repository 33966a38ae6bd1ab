"""Which kernels and variables a fatbin defines."""

import math
import re
import struct
import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[1] / "e2e"))
from modules import CUBIN, PTX, VARIABLE_TYPES, images, section

KERNEL, VARIABLE = "kernel", "variable"
IS_ENTRY = 0x10  # In a symbol's st_other.

PTX_KERNEL = re.compile(r"^\s*(?:\.(?:visible|weak)\s+)?\.entry\s+([\w$]+)", re.MULTILINE)
PTX_VARIABLE = re.compile(
    r"^\s*(?:\.(?:visible|weak|common)\s+)?\.(?:global|const)\s[^;=\n]*?\.[bsuf](\d+)\s+([\w$]+)((?:\[\d+\])*)",
    re.MULTILINE,
)

# Under its kind and name, each definition's sizes on all targets. A kernel's is 0.
Contents = dict[tuple[str, str], set[int]]


def in_cubin(cubin: bytes) -> Iterator[tuple[str, str, int]]:
    names = section(cubin, b".strtab")
    for start, info, other, section_index, _, size in struct.iter_unpack("<IBBHQQ", section(cubin, b".symtab")):
        if not section_index:
            continue
        name = names[start : names.index(0, start)].decode()
        if info & 0xF in VARIABLE_TYPES:
            yield VARIABLE, name, size
        elif other & IS_ENTRY:
            yield KERNEL, name, 0


def in_ptx(ptx: bytes) -> Iterator[tuple[str, str, int]]:
    text = ptx.decode(errors="replace")
    for name in PTX_KERNEL.findall(text):
        yield KERNEL, name, 0
    for bits, name, dimensions in PTX_VARIABLE.findall(text):
        count = math.prod(int(length) for length in re.findall(r"\d+", dimensions))
        yield VARIABLE, name, int(bits) // 8 * count


READERS = {CUBIN: in_cubin, PTX: in_ptx}


def contents(fatbins: list[bytes], newer_than: int = 0) -> Contents:
    found = defaultdict(set)
    for fatbin in fatbins:
        for form, arch, body in images(fatbin):
            for kind, name, size in READERS[form](body) if form in READERS and arch > newer_than else []:
                found[kind, name].add(size)
    return dict(found)


def is_opaque(fatbins: list[bytes]) -> bool:
    """Whether some of the code is in a form whose names cannot be read, such as LTO IR."""
    return any(form not in READERS for fatbin in fatbins for form, _, _ in images(fatbin))
