"""Small models and folders of pictures, for training without a solver file."""

import csv
import json
from pathlib import Path

import numpy

from support.onnx_files import node, write_model
from support.pictures import write_picture

NAMES = ["blue sky", "grass", "poppy"]


def write_classes(folder, each, side=8, seed=0):
    """A class is bright in its own channel. Gives the files, by class."""
    random, files = numpy.random.default_rng(seed), []
    for label, name in enumerate(NAMES):
        for i in range(each):
            planes = random.integers(0, 120, (3, side, side))
            planes[label] += 100
            files.append(f"{folder}/{name}/{i}.png")
            write_picture(files[-1], planes)
    return files


def write_onnx(path="net.onnx", side=8, head=None, first=None, shape=None):
    """A classifier of 7 classes with a batch norm, exported for a batch of 1."""
    random = numpy.random.default_rng(1)

    def noise(*dims):
        return random.normal(0, 0.3, dims).astype("f4")

    nodes = [
        first or node("Identity", "x", "planes"),
        node("Conv", "planes stem.weight", "stem"),
        node("BatchNormalization", "stem norm.gain norm.bias norm.mean norm.variance", "norm"),
        node("Relu", "norm", "positive"),
        node("GlobalAveragePool", "positive", "pooled"),
        node("Reshape", "pooled row", "features"),
        *(head or [node("Gemm", "features fc.weight fc.bias", "y", transB=1)]),
    ]
    weights = {
        "stem.weight": noise(7, 3, 3, 3),
        "norm.gain": 1 + noise(7),
        "norm.bias": noise(7),
        "norm.mean": noise(7),
        "norm.variance": 1 + noise(7) ** 2,
        "fc.weight": noise(7, 7),
        "fc.bias": noise(7),
        "row": numpy.array([1, 7]),
        **{f"last.{part}": 1 + noise(7) ** 2 for part in "gbmv"},
    }
    write_model(path, nodes, shape or [1, 3, side, side], **weights)


def scalars(path):
    """Maps each name to its iterations and values."""
    found = {}
    with Path(path).open(newline="") as file:
        for row in csv.DictReader(file):
            found.setdefault(row["name"], {})[int(row["iteration"])] = float(row["value"])
    return found


def last(path, name):
    return list(scalars(path)[name].values())[-1]


def guesses(tazza, model, files):
    """The name of each file's best class, with no flag to say how pictures are prepared."""
    results = json.loads(tazza("run", *model, "--json", "--input", *files).stdout)
    return [result["classes"][0]["name"] for result in results]


def truths(files):
    return [Path(file).parent.name for file in files]
