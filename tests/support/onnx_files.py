"""Writes small ONNX models without the onnx package."""

import struct
from pathlib import Path

import numpy

from support.caffemodel import field, varint

TYPES = {"f4": 1, "u1": 2, "i1": 3, "i4": 6, "i8": 7, "b1": 9, "f2": 10, "f8": 11}


def tensor(name, array, external=None):
    """`external` is the entries that say where the data is instead."""
    array = numpy.asarray(array)
    head = b"".join(field(1, size) for size in array.shape)
    head += field(2, TYPES[array.dtype.str[1:]]) + field(8, name)
    if external is None:
        return head + field(9, array.tobytes())
    entries = (field(13, field(1, key) + field(2, str(value))) for key, value in external.items())
    return head + b"".join(entries) + field(14, 1)


def attribute(name, value):
    if isinstance(value, float):
        return field(1, name) + varint(2 << 3 | 5) + struct.pack("<f", value)
    if isinstance(value, numpy.ndarray):
        return field(1, name) + field(5, tensor("", value))
    if isinstance(value, list):
        return field(1, name) + b"".join(field(8, number % 2**64) for number in value)
    return field(1, name) + (field(4, value) if isinstance(value, str) else field(3, value % 2**64))


def node(kind, inputs, outputs, domain="", **attributes):
    message = b"".join(field(1, name) for name in inputs.split())
    message += (
        b"".join(field(2, name) for name in outputs.split()) + field(4, kind) + field(7, domain)
    )
    return message + b"".join(field(5, attribute(*item)) for item in attributes.items())


def port(name, shape):
    dims = (field(1, field(2 if isinstance(size, str) else 1, size)) for size in shape)
    return field(1, name) + field(2, field(1, field(1, 1) + field(2, b"".join(dims))))


def write_model(path, nodes, shape, opset=17, **weights):
    """Its input is x and its output y. A weight is an array, or what `tensor` gives."""
    graph = b"".join(field(1, one) for one in nodes)
    for name, value in weights.items():
        graph += field(5, value if isinstance(value, bytes) else tensor(name, value))
    graph += field(11, port("x", shape)) + field(12, field(1, "y"))
    Path(path).write_bytes(field(1, 8) + field(7, graph) + field(8, field(2, opset)))
