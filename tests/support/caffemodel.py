"""Writes weights in the forms that Caffe's versions and forks gave them."""

from pathlib import Path

import numpy


def varint(value):
    return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + varint(value >> 7)


def field(number, value):
    if isinstance(value, int):
        return varint(number << 3) + varint(value)
    value = value.encode() if isinstance(value, str) else value
    return varint(number << 3 | 2) + varint(len(value)) + value


def blob(array, form="float"):
    """The forms are float, double and legacy, and NVCaffe's raw ones: f8, f4 and f2."""
    array = numpy.asarray(array)
    shape = field(7, b"".join(field(1, size) for size in array.shape))
    if form == "legacy":
        shape = b"".join(map(field, (1, 2, 3, 4), (1, 1, 1, 1, *array.shape)[-4:]))
    if form in ("f8", "f4", "f2"):
        kind = ("f8", "f4", "f2").index(form)
        return shape + field(10, kind) + field(12, array.astype(form).tobytes())
    if form == "double":
        return shape + field(8, array.astype("f8").tobytes())
    return shape + field(5, array.astype("f4").tobytes())


def write_weights(path, layers, form="float", schema=2):
    """`layers` maps a name, or a name and a type, to its arrays."""
    message = b""
    for key, arrays in layers.items():
        name, kind = key if isinstance(key, tuple) else (key, "")
        blobs = b"".join(field((50, 6, 7)[schema], blob(array, form)) for array in arrays)
        if schema == 0:
            message += field(2, field(1, field(1, name) + blobs))
        elif schema == 1:
            message += field(2, field(4, name) + field(5, 14) + blobs)
        else:
            message += field(100, field(1, name) + field(2, kind) + blobs)
    Path(path).write_bytes(message)
