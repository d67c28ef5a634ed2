"""Pictures for tests, as channels x height x width with blue first."""

import struct
import zlib
from pathlib import Path

import numpy

from support.files import FIXTURES

IMAGES = FIXTURES / "images"
OPENCV = numpy.load(IMAGES / "opencv.npz")


def noise(*shape, seed=0):
    return numpy.random.default_rng(seed).integers(0, 256, shape, "u1")


def recorded(key):
    return OPENCV[key].transpose(2, 0, 1)


def png_chunk(body):
    return struct.pack(">I", len(body) - 4) + body + struct.pack(">I", zlib.crc32(body))


def png_of(planes):
    channels, height, width = planes.shape
    header = b"IHDR" + struct.pack(">IIBB3x", width, height, 8, channels - 1)
    rows = planes[::-1].transpose(1, 2, 0).reshape(height, -1).astype("u1")
    pixels = b"IDAT" + zlib.compress(numpy.pad(rows, [(0, 0), (1, 0)]).tobytes())
    return b"\x89PNG\r\n\x1a\n" + b"".join(map(png_chunk, [header, pixels, b"IEND"]))


def write_picture(path, planes):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_bytes(png_of(planes))


def write_listed(pictures, folder="pictures"):
    """Writes "list", in which each picture's number is its name and its label."""
    for i, planes in enumerate(pictures):
        write_picture(f"{folder}/{i}.png", planes)
    Path("list").write_text("".join(f"{i}.png {i}\n" for i in range(len(pictures))))


def with_orientation(file, orientation, order="<", fill=b""):
    """Adds EXIF data to the bytes of a JPEG or a PNG. `fill` may come before a JPEG's marker."""
    width = struct.pack(order + "HHII", 0x100, 4, 1, 14)
    turn = struct.pack(order + "HHIH2x", 0x112, 3, 1, orientation)
    tiff = {"<": b"II", ">": b"MM"}[order] + struct.pack(order + "HIH", 42, 8, 2)
    tiff += width + turn + bytes(4)
    if file.startswith(b"\x89PNG"):
        return file[:33] + png_chunk(b"eXIf" + tiff) + file[33:]
    segment = b"\xff\xe1" + struct.pack(">H", len(tiff) + 8) + b"Exif\0\0" + tiff
    return file[:20] + fill + segment + file[20:]
