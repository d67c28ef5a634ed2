"""Recordings of what another program gave for a model. recorded.h describes their layout."""

import gzip
import io
import tarfile

import numpy


def _files(name, item):
    if isinstance(item, dict):
        for key, inner in item.items():
            yield from _files(f"{name}/{key}" if name else key, inner)
    elif isinstance(item, bytes):
        yield name, item
    else:
        buffer = io.BytesIO()
        numpy.save(buffer, numpy.asarray(item, numpy.float32))
        yield name + ".npy", buffer.getvalue()


def save(path, cases):
    """Takes {case: {"model": bytes, "input": {name: array}, ...}}. Equal cases give equal bytes."""
    with gzip.GzipFile(path, "wb", mtime=0) as packed:
        with tarfile.open(fileobj=packed, mode="w", format=tarfile.USTAR_FORMAT) as archive:
            for name, contents in _files("", cases):
                assert len(name) < 100, name
                entry = tarfile.TarInfo(name)
                entry.size = len(contents)
                archive.addfile(entry, io.BytesIO(contents))


def load(path):
    """What was saved."""
    cases = {}
    with tarfile.open(path) as archive:
        for entry in archive:
            item = archive.extractfile(entry).read()
            if entry.name.endswith(".npy"):
                item = numpy.load(io.BytesIO(item))
            *folders, name = entry.name.removesuffix(".npy").split("/", 2)
            place = cases
            for folder in folders:
                place = place.setdefault(folder, {})
            place[name] = item
    return cases
