"""Readers and writers of test files, which share no code with Tazza's."""

import ctypes
import struct
import zlib
from ctypes.util import find_library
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


def write_png(path, pixels):
    """Writes a grey picture."""

    def chunk(body):
        return struct.pack(">I", len(body) - 4) + body + struct.pack(">I", zlib.crc32(body))

    header = b"IHDR" + struct.pack(">IIB4x", *pixels.shape[::-1], 8)
    rows = b"IDAT" + zlib.compress(numpy.pad(pixels.astype("u1"), [(0, 0), (1, 0)]).tobytes())
    Path(path).write_bytes(b"\x89PNG\r\n\x1a\n" + chunk(header) + chunk(rows) + chunk(b"IEND"))


def write_hdf5(path, **arrays):
    """Calls the C library, which the build needs anyway."""
    hdf5 = ctypes.CDLL(find_library("hdf5_serial") or find_library("hdf5"))
    handle, truncate = ctypes.c_int64, 2
    default = handle(0)

    def call(function, *arguments, gives=ctypes.c_int):
        function.restype = gives
        result = function(*arguments)
        assert result >= 0
        return gives(result)

    call(hdf5.H5open)
    floats = handle.in_dll(hdf5, "H5T_NATIVE_FLOAT_g")
    file = call(hdf5.H5Fcreate, str(path).encode(), truncate, default, default, gives=handle)
    for name, array in arrays.items():
        values = numpy.ascontiguousarray(array, "f4")
        dims = (handle * values.ndim)(*values.shape)
        space = call(hdf5.H5Screate_simple, values.ndim, dims, None, gives=handle)
        data = call(
            hdf5.H5Dcreate2, file, name.encode(), floats, space, *[default] * 3, gives=handle
        )
        call(hdf5.H5Dwrite, data, floats, *[default] * 3, values.tobytes())
        call(hdf5.H5Dclose, data)
        call(hdf5.H5Sclose, space)
    call(hdf5.H5Fclose, file)


def hdf5_layer(batch, *tops, settings=""):
    """Reads the files that "list" names."""
    return f"""layer {{ name: "data" type: "HDF5Data" top: {list(tops)}
      hdf5_data_param {{ source: "list" batch_size: {batch} {settings} }} }}\n"""
