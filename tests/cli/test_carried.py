"""Recurrent state that lasts from one batch to the next."""

import re
from pathlib import Path

import numpy
import pytest

from support.files import hdf5_layer, write_hdf5, write_solver

CHANCE = numpy.random.default_rng(0)
X = CHANCE.normal(size=(12, 2, 3))
TARGET = CHANCE.normal(size=(12, 2, 1))
FLAGS = numpy.ones((12, 2))
FLAGS[0], FLAGS[5, 1] = 0, 0

CELLS = pytest.mark.parametrize("cell", ["LSTM", "GRU", "RNN"])


def net(cell, steps, **arrays):
    write_hdf5("set.h5", **{"x": X, "flags": FLAGS, "target": TARGET, **arrays})
    Path("list").write_text("set.h5\n")
    return f"""{hdf5_layer(steps, "x", "flags", "target")}
layer {{ name: "cells" type: "{cell}" bottom: ["x", "flags"] top: "h"
  recurrent_param {{ num_output: 5 num_layers: 2 weight_filler {{ type: "gaussian" }} }} }}
layer {{ name: "y" type: "InnerProduct" bottom: "h" top: "y"
  inner_product_param {{ num_output: 1 axis: 2 weight_filler {{ type: "gaussian" }} }} }}
layer {{ name: "loss" type: "EuclideanLoss" bottom: ["y", "target"] top: "loss" }}"""


def outputs(tazza, text):
    Path("net").write_text(text)
    tazza("run", "net", "out_iter_0.caffemodel", "--output", "y=y.npy")
    return numpy.load("y.npy")


def make_weights(tazza, cell):
    write_solver(net(cell, 12), max_iter=0)
    tazza("train", "--solver", "solver")


@CELLS
@pytest.mark.parametrize("device", ["cpu", "reference"])
def test_a_sequence_cut_into_batches_gives_what_it_gives_whole(tazza, cell, device):
    make_weights(tazza, cell)
    misses = outputs(tazza, net(cell, 12)) - TARGET
    expected = (misses**2).reshape(4, -1).sum(1) / (2 * 3)
    write_solver(net(cell, 3), base_lr=0, max_iter=4, display=1)
    flags = ["--weights", "out_iter_0.caffemodel", "--device", device]
    trained = tazza("train", "--solver", "solver", *flags).stderr
    tested = tazza("test", "--model", "net", "--iterations", 4, *flags).stderr
    for log, pattern in [(trained, r"iters\), loss = (\S+)"), (tested, r"Batch \d, loss = (\S+)")]:
        assert list(map(float, re.findall(pattern, log))) == pytest.approx(expected, 1e-4)


@CELLS
def test_a_flag_of_zero_starts_that_sample_afresh(tazza, cell):
    make_weights(tazza, cell)
    whole = outputs(tazza, net(cell, 12))
    tail = outputs(tazza, net(cell, 7, x=X[5:], flags=FLAGS[5:], target=TARGET[5:]))
    assert whole[5:, 1] == pytest.approx(tail[:, 1], abs=1e-5)
    assert whole[5:, 0] != pytest.approx(tail[:, 0], abs=1e-2)


@CELLS
@pytest.mark.parametrize("iter_size", [1, 2])
def test_resuming_in_the_middle_of_a_sequence_gives_the_same_bits(tazza, cell, iter_size):
    fields = {"momentum": 0.9, "snapshot": 3, "max_iter": 7, "iter_size": iter_size}
    write_solver(net(cell, 3), base_lr=0.01, **fields)
    tazza("train", "--solver", "solver")
    Path("out_iter_7.caffemodel").rename("whole")
    tazza("train", "--solver", "solver", "--snapshot", "out_iter_3.solverstate")
    assert Path("out_iter_7.caffemodel").read_bytes() == Path("whole").read_bytes()
