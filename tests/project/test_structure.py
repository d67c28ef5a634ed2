"""The rules of docs/architecture.md that can be read off the source."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[2]
SOURCES = sorted([*ROOT.glob("src/**/*.[ch]"), *ROOT.glob("include/**/*.h")])

# A folder includes only itself and those before it.
ORDER = ["tazza", "base", "graph", "ops", "compile", "cpu", "formats", "data", "train", "api"]
CLIENTS = ["cli", "warpctc"]

STANDARD_C = """errno float inttypes limits math setjmp stdalign stdarg stdatomic stdbool stddef
    stdint stdio stdlib string""".split()
LIBRARIES = {
    "cpu": ["arm_neon", "immintrin"],
    "formats": ["hdf5", "jansson"],
    "data": ["jerror", "jpeglib", "leveldb/c", "lmdb", "png", "zlib"],
    "cli": ["jansson"],
}


def folder_of(path):
    return path.relative_to(ROOT).parts[1]


def includes(path):
    return re.findall(r'^\s*#\s*include\s*([<"])(.+)\.h[>"]', path.read_text(), re.MULTILINE)


def test_folders_include_only_those_above_them():
    assert {folder_of(path) for path in SOURCES} == {*ORDER, *CLIENTS}
    for path in SOURCES:
        own = folder_of(path)
        allowed = ["tazza", "base", own] if own in CLIENTS else ORDER[: ORDER.index(own) + 1]
        for quote, header in includes(path):
            if quote == '"' or header.startswith(("tazza/", "warpctc/")):
                assert header.split("/")[0] in allowed, f"{path} includes {header}.h"


def test_only_base_knows_the_operating_system():
    for path in SOURCES:
        allowed = STANDARD_C + LIBRARIES.get(folder_of(path), [])
        for quote, header in includes(path):
            if (
                quote == "<"
                and not header.startswith(("tazza/", "warpctc/"))
                and folder_of(path) != "base"
            ):
                assert header in allowed, f"{path} includes {header}.h"


def test_the_library_never_prints_or_exits():
    forbidden = re.compile(r"\b(exit|abort|assert|printf|fprintf|puts|fputs|perror)\(")
    for path in SOURCES:
        if folder_of(path) not in CLIENTS:
            assert not forbidden.search(path.read_text()), path
