"""Readers and writers of test files, which share no code with Tazza's."""

import struct
from pathlib import Path

import numpy

FIXTURES = Path(__file__).parents[1] / "fixtures"

DATA_LAYER = """layer { name: "data" type: "Data" top: "data" top: "label"
  transform_param { scale: 0.01 } data_param { source: "db" batch_size: 8 backend: LMDB } }
"""
CLASSIFIER = """layer { name: "score" type: "InnerProduct" bottom: "data" top: "score"
  inner_product_param { num_output: 4 weight_filler { type: "xavier" } } }
layer { name: "loss" type: "SoftmaxWithLoss" bottom: "score" bottom: "label" top: "loss" }
layer { name: "accuracy" type: "Accuracy" bottom: "score" bottom: "label" top: "accuracy"
  include { phase: TEST } }
"""


def write_solver(layers=DATA_LAYER + CLASSIFIER, extra="", **fields):
    """Writes "net" and "solver". Each value is the field's text."""
    defaults = {"base_lr": 0.05, "lr_policy": '"fixed"', "max_iter": 20, "random_seed": 1}
    fields = {"net": '"net"', "snapshot_prefix": '"out"', **defaults, **fields}
    lines = [f"{name}: {value}\n" for name, value in fields.items() if value is not None]
    Path("net").write_text(layers)
    Path("solver").write_text("".join(lines) + extra)


def input_layer(*dims):
    shape = ", ".join(map(str, dims))
    return (
        'layer { name: "x" type: "Input" top: "x" '
        f"input_param {{ shape {{ dim: [{shape}] }} }} }}\n"
    )


def write_idx(path, array):
    header = struct.pack(f">HBB{array.ndim}I", 0, 8, array.ndim, *array.shape)
    Path(path).write_bytes(header + array.astype("u1").tobytes())


def split_message(data):
    """Maps each field number of a binary protobuf message to its values."""
    stream, found = iter(data), {}

    def varint(first):
        value, shift = first & 127, 7
        while first > 127:
            first = next(stream)
            value, shift = value | (first & 127) << shift, shift + 7
        return value

    for byte in stream:
        number, kind = divmod(varint(byte), 8)
        value = {1: 8, 5: 4}.get(kind) or varint(next(stream))
        if kind:
            value = bytes(next(stream) for _ in range(value))
        found.setdefault(number, []).append(value)
    return found


def read_weights(path):
    """Maps (layer, index) to each blob of a caffemodel, flat."""
    blobs = {}
    for layer in map(split_message, split_message(Path(path).read_bytes())[100]):
        for index, blob in enumerate(layer.get(7, [])):
            values = b"".join(split_message(blob)[5])
            blobs[layer[1][0].decode(), index] = numpy.frombuffer(values, "<f4")
    return blobs
