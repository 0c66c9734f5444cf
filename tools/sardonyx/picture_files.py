"""For tests: picture files, in the variants that Pillow reads and cannot write too."""

import io
import struct
import zlib
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from PIL import Image, ImageOps

from case_files import Array

# The first row and column of each pass of an interlaced PNG, and its steps.
ADAM7 = [(0, 0, 8, 8), (0, 4, 8, 8), (4, 0, 8, 4), (0, 2, 4, 4), (2, 0, 4, 2), (0, 1, 2, 2), (1, 0, 2, 1)]


def by_pillow(pixels: Array, form: str, mode: str | None = None, **options: Any) -> bytes:
    buffer = io.BytesIO()
    Image.fromarray(pixels).convert(mode).save(buffer, form, **options)
    return buffer.getvalue()


def as_pillow_reads(file: bytes, mode: str = "RGB") -> Array:
    return np.asarray(ImageOps.exif_transpose(Image.open(io.BytesIO(file))).convert(mode))


def packed(row: Array, bits: int, order: str = ">") -> bytes:
    """Narrow samples start at a byte's highest bit."""
    if bits % 8 == 0:
        return row.astype(f"{order}u{bits // 8}").tobytes()
    return np.packbits((row.reshape(-1, 1) >> np.arange(bits)[::-1]) & 1).tobytes()


def exif(orientation: int, order: str = ">") -> bytes:
    start = b"MM" if order == ">" else b"II"
    return start + struct.pack(f"{order}HIHHHIHHI", 42, 8, 1, 0x112, 3, 1, orientation, 0, 0)


def segment(marker: int, content: bytes) -> bytes:
    """Of a JPEG file."""
    return struct.pack(">BBH", 0xFF, marker, len(content) + 2) + content


def chunk(kind: bytes, content: bytes) -> bytes:
    """Of a PNG file."""
    return struct.pack(">I", len(content)) + kind + content + struct.pack(">I", zlib.crc32(kind + content))


def png(
    pixels: Array, before: bytes = b"", after: bytes = b"", bits: int = 8, interlaced: bool = False
) -> bytes:
    """`before` and `after` are the chunks around the pixels."""
    height, width, channels = np.atleast_3d(pixels).shape
    kind = 3 if b"PLTE" in before else {1: 0, 2: 4, 3: 2, 4: 6}[channels]
    header = struct.pack(">IIBBBBB", width, height, bits, kind, 0, 0, interlaced)
    passes = [pixels[y::down, x::across] for y, x, down, across in ADAM7] if interlaced else [pixels]
    rows = zlib.compress(b"".join(b"\0" + packed(row, bits) for part in passes for row in part))
    chunks = chunk(b"IHDR", header) + before + chunk(b"IDAT", rows) + after + chunk(b"IEND", b"")
    return b"\x89PNG\r\n\x1a\n" + chunks


def bmp_rows(pixels: Array, bits: int) -> bytes:
    rows = [packed(row, bits, "<") for row in pixels]
    return b"".join(row + bytes(-len(row) % 4) for row in rows)


def bmp(
    height: int,
    width: int,
    bits: int,
    data: bytes,
    table: bytes = b"",
    compression: int = 0,
    header_size: int = 40,
) -> bytes:
    """`table` is the palette or the bit fields, which the longer headers have within them."""
    if header_size == 12:
        header = struct.pack("<IHHHH", 12, width, height, 1, bits) + table
    else:
        colors = len(table) // 4 if bits <= 8 else 0
        header = struct.pack("<IiiHHI12xI4x", header_size, width, height, 1, bits, compression, colors)
        header = (
            header.ljust(header_size, b"\0") + table if colors else (header + table).ljust(header_size, b"\0")
        )
    start = 14 + len(header)
    return struct.pack("<2sI4xI", b"BM", start + len(data), start) + header + data


def tiff(
    pixels: Array,
    photometric: int,
    bits: int = 8,
    order: str = "<",
    planar: bool = False,
    tiled: bool = False,
    big: bool = False,
    tags: Mapping[int, Sequence[int]] | None = None,
) -> bytes:
    """Deflated, in tiles of 16 by 16 or in strips of five rows."""
    pixels = np.atleast_3d(pixels)
    height, width, channels = pixels.shape
    down, across = (16, 16) if tiled else (5, width)
    if tiled:
        pixels = np.pad(pixels, [(0, -height % 16), (0, -width % 16), (0, 0)])
    blocks = [
        zlib.compress(b"".join(packed(row, bits, order) for row in plane[y : y + down, x : x + across]))
        for plane in (np.split(pixels, channels, 2) if planar else [pixels])
        for y in range(0, height, down)
        for x in range(0, width, across)
    ]
    sizes = [len(block) for block in blocks]
    starts = [16 + sum(sizes[:i]) for i in range(len(sizes))]
    fields = {
        256: [width],
        257: [height],
        258: [bits] * channels,
        259: [8],
        262: [photometric],
        277: [channels],
        284: [1 + planar],
        **(tags or {}),
    }
    fields |= (
        {322: [16], 323: [16], 324: starts, 325: sizes} if tiled else {273: starts, 278: [5], 279: sizes}
    )

    offset, slot = ("Q", 8) if big else ("I", 4)
    body, entries = b"".join(blocks), b""
    for tag, values in sorted(fields.items()):
        content = struct.pack(f"{order}{len(values)}H", *values)
        if len(content) > slot:
            body, content = body + content, struct.pack(order + offset, 16 + len(body))
        entries += struct.pack(f"{order}HH{offset}{slot}s", tag, 3, len(values), content)
    version = (43, 8, 0) if big else (42,)
    header = struct.pack(f"{order}{len(version)}H{offset}", *version, 16 + len(body))
    directory = struct.pack(order + ("Q" if big else "H"), len(fields)) + entries + bytes(slot)
    return ((b"II" if order == "<" else b"MM") + header).ljust(16, b"\0") + body + directory


def pnm(variant: int, pixels: Array, highest: int = 255, gap: str = "\n") -> bytes:
    height, width = pixels.shape[:2]
    is_bitmap = variant in (1, 4)
    header = f"P{variant}{gap}{width} {height}" + ("" if is_bitmap else f"{gap}{highest}") + "\n"
    if variant <= 3:
        return (header + " ".join(map(str, pixels.flat)) + "\n").encode()
    bits = 1 if is_bitmap else 8 if highest < 256 else 16
    return header.encode() + b"".join(packed(row, bits) for row in pixels)
