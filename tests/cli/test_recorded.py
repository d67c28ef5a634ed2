"""Results recorded from Caffe 1.0, on the reference device and with each instruction set."""

import json
import shutil
from pathlib import Path

import numpy
import pytest

from support.files import FIXTURES, read_weights

CASES = FIXTURES / "cases"


def names(kind):
    return sorted(f"{kind}/{folder.name}" for folder in (CASES / kind).iterdir())


def each_device(tazza, name, monkeypatch):
    for part in ("data", name):
        shutil.copytree(CASES / part, part)
    monkeypatch.chdir(name)
    case = json.loads(Path("case.json").read_text())
    yield case, ["--device", "reference"]
    for isa in tazza.instruction_sets():
        monkeypatch.setenv("TAZZA_ISA", isa)
        yield case, []


@pytest.mark.parametrize("name", names("forward"))
def test_forward(tazza, name, monkeypatch):
    for case, flags in each_device(tazza, name, monkeypatch):
        inputs = [f"--input={blob}={path}" for blob, path in case["inputs"].items()]
        outputs = [f"--output={blob}=got_{path}" for blob, path in case["outputs"].items()]
        tazza("run", *case["model"], *inputs, *outputs, *flags)
        for path in case["outputs"].values():
            got, expected = numpy.load(f"got_{path}"), numpy.load(path)
            assert got.shape == expected.shape
            assert abs(got - expected).max() <= 1e-4 * abs(expected).max()


@pytest.mark.parametrize("name", names("train"))
def test_training(tazza, name, monkeypatch):
    for case, flags in each_device(tazza, name, monkeypatch):
        tazza("train", *case["train"], *flags)
        start, expected = read_weights("start.caffemodel"), read_weights("expected.caffemodel")
        got = read_weights(case["result"])
        assert got.keys() == expected.keys()
        moves = {key: numpy.linalg.norm(expected[key] - start[key]) for key in expected}
        # A blob that hardly moves holds nothing but rounding.
        noise = 0.01 * numpy.median(list(moves.values()))
        for key, move in moves.items():
            assert numpy.linalg.norm(got[key] - expected[key]) <= 3e-3 * max(move, noise), key
