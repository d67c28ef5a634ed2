"""Databases read and written through their own libraries, and data layers that feed from them."""

import ctypes
import struct
from ctypes import byref, c_char_p, c_size_t, c_void_p
from ctypes.util import find_library
from pathlib import Path

import numpy

from support.files import split_message


class Span(ctypes.Structure):
    _fields_ = [("size", c_size_t), ("data", c_void_p)]


def read_lmdb(folder):
    """Maps each key to its record, in order."""
    lmdb = ctypes.CDLL(find_library("lmdb"))
    read_only, no_lock, to_next = 0x20000, 0x400000, 8
    store, transaction, cursor, table = c_void_p(), c_void_p(), c_void_p(), ctypes.c_uint()
    assert lmdb.mdb_env_create(byref(store)) == 0
    assert lmdb.mdb_env_open(store, folder.encode(), read_only | no_lock, 0) == 0
    assert lmdb.mdb_txn_begin(store, None, read_only, byref(transaction)) == 0
    assert lmdb.mdb_dbi_open(transaction, None, 0, byref(table)) == 0
    assert lmdb.mdb_cursor_open(transaction, table, byref(cursor)) == 0
    records, key, value = {}, Span(), Span()
    while lmdb.mdb_cursor_get(cursor, byref(key), byref(value), to_next) == 0:
        name = ctypes.string_at(key.data, key.size).decode()
        records[name] = ctypes.string_at(value.data, value.size)
    lmdb.mdb_cursor_close(cursor)
    lmdb.mdb_txn_abort(transaction)
    lmdb.mdb_env_close(store)
    return records


def write_leveldb(folder, records):
    """Adds to a database as Caffe does: the records stay in its log until it is next opened."""
    leveldb, error = ctypes.CDLL(find_library("leveldb")), c_char_p()

    def make(name, *arguments):
        function = getattr(leveldb, f"leveldb_{name}")
        function.restype = c_void_p
        return c_void_p(function(*arguments))

    options, writing = make("options_create"), make("writeoptions_create")
    leveldb.leveldb_options_set_create_if_missing(options, 1)
    store = make("open", options, folder.encode(), byref(error))
    assert error.value is None
    for number, record in records.items():
        key, size = b"%08d" % number, c_size_t(len(record))
        leveldb.leveldb_put(store, writing, key, c_size_t(8), record, size, byref(error))
    leveldb.leveldb_close(store)
    assert error.value is None


def varint(value):
    return bytes([value & 127 | 128]) + varint(value >> 7) if value > 127 else bytes([value])


def datum_of(contents, label=0):
    """From planes of bytes or floats, or from a picture's file."""
    ending = b"\x28" + varint(label)
    if isinstance(contents, bytes):
        return b"\x22" + varint(len(contents)) + contents + ending + b"\x38\x01"
    size = b"".join(bytes([8 + 8 * i]) + varint(side) for i, side in enumerate(contents.shape))
    if contents.dtype == "u1":
        return size + b"\x22" + varint(contents.size) + contents.tobytes() + ending
    return size + ending + b"".join(b"\x35" + struct.pack("<f", x) for x in contents.flat)


def contents_of(record):
    """The reverse of `datum_of`, for all but floats."""
    fields = {number: values[0] for number, values in split_message(record).items()}
    if fields.get(7):
        return fields[4], fields[5]
    return numpy.frombuffer(fields[4], "u1").reshape(fields[1], fields[2], fields[3]), fields[5]


def data_layer(batch, settings="", transform="", source="db"):
    return f"""layer {{ name: "data" type: "Data" top: ["data", "label"]
      transform_param {{ {transform} }}
      data_param {{ source: "{source}" batch_size: {batch} {settings} }} }}\n"""


def list_layer(batch, settings="", transform="", source="list", root="pictures/"):
    layer = data_layer(batch, f'root_folder: "{root}" {settings}', transform, source)
    return layer.replace('"Data"', '"ImageData"').replace("data_param", "image_data_param")


def first_batch(tazza, layer, *flags, **options):
    """The samples, and a list of their labels."""
    Path("net").write_bytes(layer.encode())
    tazza("run", "net", "--output", "data=x.npy", "--output", "label=y.npy", *flags, **options)
    return numpy.load("x.npy"), numpy.load("y.npy").tolist()
