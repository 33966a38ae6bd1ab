"""Prints a file, all that is compressed in it, and a line for each image of PTX or IR."""

import ctypes
import re
import struct
import sys
from pathlib import Path

from modules import CUBIN, FATBIN_MAGIC, images

ZSTD_MAGIC = struct.pack("<I", 0xFD2FB528)
MAGIC = re.compile(re.escape(FATBIN_MAGIC) + b"|" + re.escape(ZSTD_MAGIC))


def in_zstd_frame(data: bytes) -> tuple[int, list[bytes]]:
    """Its length, and what it holds."""
    zstd, size = ctypes.CDLL("libzstd.so.1"), ctypes.c_size_t
    zstd.ZSTD_findFrameCompressedSize.restype = zstd.ZSTD_decompress.restype = size
    packed = zstd.ZSTD_findFrameCompressedSize(data, size(len(data)))
    out = ctypes.create_string_buffer(1 << 22)
    count = zstd.ZSTD_decompress(out, size(len(out)), data, size(packed))
    return packed, unpack(ctypes.string_at(out, count))


def in_fatbin(data: bytes) -> tuple[int, list[bytes]]:
    header, size = struct.unpack_from("<HQ", data, 6)
    found = images(data[header : header + size])
    return header + size, [body if kind == CUBIN else body + b"\nan image of PTX or IR" for kind, _, body in found]


def unpack(data: bytes) -> list[bytes]:
    parts, at = [data], 0
    while match := MAGIC.search(data, at):
        length, inside = (in_zstd_frame if match[0] == ZSTD_MAGIC else in_fatbin)(data[match.start() :])
        parts += inside
        at = match.start() + length
    return parts


sys.stdout.buffer.write(b"\n".join(unpack(Path(sys.argv[1]).read_bytes())))
