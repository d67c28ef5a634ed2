"""The recurrent layers' settings that no case recorded from Caffe covers."""

from pathlib import Path

import numpy
import pytest

from support.files import hdf5_layer, input_layer, read_weights, write_hdf5, write_png, write_solver

X = numpy.random.default_rng(0).normal(size=(6, 2, 3)).astype("f4")
FILLERS = 'weight_filler { type: "gaussian" std: 0.5 } bias_filler { type: "gaussian" }'
UNITS = 5


def layer(cell, bottoms, tops=("y",), settings=""):
    return f"""layer {{ name: "cells" type: "{cell}" bottom: {list(bottoms)} top: {list(tops)}
      recurrent_param {{ num_output: {UNITS} {FILLERS} {settings} }} }}\n"""


def make_weights(tazza, layers):
    write_hdf5("set.h5", x=X)
    Path("list").write_text("set.h5")
    loss = 'layer { name: "sum" type: "Reduction" bottom: "y" top: "sum" loss_weight: 1 }'
    write_solver(hdf5_layer(len(X), "x") + layers + loss, max_iter=0)
    tazza("train", "--solver", "solver")
    return [blob.astype("f8") for blob in read_weights("out_iter_0.caffemodel").values()]


def run(tazza, layers, outputs, **inputs):
    declared = ""
    for name, array in inputs.items():
        numpy.save(f"{name}.npy", array)
        declared += input_layer(*array.shape).replace('"x"', f'"{name}"')
    Path("net").write_text(declared + layers)
    flags = [f"--input={name}={name}.npy" for name in inputs]
    flags += [f"--output={name}=got_{name}.npy" for name in outputs]
    tazza("run", "net", "out_iter_0.caffemodel", *flags)
    return [numpy.load(f"got_{name}.npy") for name in outputs]


def gru(steps, input_weights, input_bias, weights, bias):
    """The gates are in the order reset, update, new, and the reset follows the product."""
    h, result = numpy.zeros((steps.shape[1], UNITS)), []
    for x in steps:
        a = numpy.split(x @ input_weights.reshape(3 * UNITS, -1).T + input_bias, 3, axis=1)
        b = numpy.split(h @ weights.reshape(3 * UNITS, -1).T + bias, 3, axis=1)
        reset, update = (1 / (1 + numpy.exp(-a[i] - b[i])) for i in (0, 1))
        h = (1 - update) * numpy.tanh(a[2] + reset * b[2]) + update * h
        result.append(h)
    return numpy.array(result)


def test_a_stacked_bidirectional_gru_follows_its_equations(tazza):
    cells = layer("GRU", ["x"], ["y", "last"], "num_layers: 2 bidirectional: true")
    blobs, expected = make_weights(tazza, cells), X
    for level in (blobs[:8], blobs[8:]):
        forward, backward = gru(expected, *level[:4]), gru(expected[::-1], *level[4:])
        expected = numpy.concatenate([forward, backward[::-1]], axis=2)
    y, last = run(tazza, cells, ["y", "last"], x=X)
    assert y == pytest.approx(expected, abs=1e-5)
    assert last[0] == pytest.approx(numpy.hstack([forward[-1], backward[-1]]), abs=1e-5)


def test_exposed_state_continues_a_sequence(tazza):
    make_weights(tazza, layer("LSTM", ["x"]))
    (whole,) = run(tazza, layer("LSTM", ["x"]), ["y"], x=X)
    tops = ["y", "h1", "c1"]
    cells = layer("LSTM", ["x", "flags", "h0", "c0"], tops, "expose_hidden: true")
    h = c = numpy.zeros((1, 2, UNITS))
    for part in (slice(0, 4), slice(4, 6)):
        y, h, c = run(tazza, cells, tops, x=X[part], flags=numpy.ones((6, 2))[part], h0=h, c0=c)
        assert y == pytest.approx(whole[part], abs=1e-6)


def test_a_continuation_indicator_starts_every_sequence_afresh(tazza):
    indicator = """layer { name: "flags" type: "ContinuationIndicator" top: "flags"
      continuation_indicator_param { time_step: 6 batch_size: 2 } }"""
    cells = layer("LSTM", ["x", "flags"])
    make_weights(tazza, indicator + cells)
    y, flags = run(tazza, indicator + cells, ["y", "flags"], x=X)
    assert flags.tolist() == [[0, 0]] + [[1, 1]] * 5
    assert y == pytest.approx(run(tazza, cells, ["y"], x=X, flags=flags)[0], abs=1e-6)


def test_forty_lengths_in_turn_train_as_on_the_reference_device(tazza):
    chance = numpy.random.default_rng(1)
    widths = chance.permutation(numpy.arange(3, 43))
    for width in widths:
        write_png(f"{width}.png", chance.integers(0, 256, (3, width)))
    Path("list").write_text("".join(f"{width}.png {1 + width % 4} 2\n" for width in widths))
    tazza("data", "import", ".", "list", "db", "--transcripts", "--gray")
    net = f"""layer {{ name: "data" type: "Data" top: ["picture", "labels"]
      transform_param {{ scale: 0.004 pad_width: true }}
      data_param {{ source: "db" batch_size: 1 }} }}
    layer {{ name: "x" type: "Permute" bottom: "picture" top: "x" permute_param {{ order: 3 }} }}
    {layer("LSTM", ["x"])}
    layer {{ name: "loss" type: "CtcLoss" bottom: ["y", "labels"] top: "loss" }}"""
    write_solver(net, base_lr=0.002, max_iter=80)
    results = []
    for device in ("cpu", "reference"):
        tazza("train", "--solver", "solver", "--device", device)
        results.append(numpy.concatenate(list(read_weights("out_iter_80.caffemodel").values())))
    assert results[0] == pytest.approx(results[1], abs=1e-5)
