"""Weights in all their forms, and those that do not fit."""

import re
from pathlib import Path

import numpy
import pytest

from support.caffemodel import write_weights
from support.files import CLASSIFIER, DATA_LAYER, input_layer, read_weights, write_solver

RANDOM = numpy.random.default_rng(0)
X = RANDOM.normal(size=(2, 3, 4, 4))


def dense(name, bottom, outputs, extra=""):
    return f"""layer {{ name: "{name}" type: "InnerProduct" bottom: "{bottom}" top: "{name}"
      inner_product_param {{ num_output: {outputs} weight_filler {{ type: "xavier" }} {extra} }} }}
    """


def run(tazza, layers, *flags):
    Path("net").write_text(input_layer(*X.shape) + layers)
    numpy.save("x.npy", X)
    done = tazza("run", "net", "weights", "--input", "x.npy", "--output", "y.npy", *flags)
    return numpy.load("y.npy"), done.stderr


@pytest.mark.parametrize(
    ("form", "schema"),
    [("legacy", 0), ("legacy", 1), ("double", 2), ("f8", 2), ("f4", 2), ("f2", 2)],
)
def test_every_form_gives_the_same_result(tazza, form, schema):
    weights, bias = RANDOM.normal(size=(5, 48)).astype("f2"), RANDOM.normal(size=5).astype("f2")
    write_weights("weights", {"y": [weights, bias]}, form, schema)
    y, _ = run(tazza, dense("y", "x", 5))
    assert y == pytest.approx(X.reshape(2, -1) @ weights.T + bias, abs=1e-5)


def test_a_raw_blob_that_is_cut_short_is_refused(tazza):
    write_weights("weights", {"y": [numpy.ones((5, 48)), numpy.ones(5)]}, "f2")
    halves = Path("weights").read_bytes()
    Path("weights").write_bytes(halves.replace(b"\x50\x02", b"\x50\x01", 1))
    Path("net").write_text(input_layer(*X.shape) + dense("y", "x", 5))
    assert "5x48 holds 120 numbers" in tazza.fails("inspect", "net", "weights")


def test_a_matrix_is_offered_to_a_convolution_of_its_size(tazza):
    weights, bias = RANDOM.normal(size=(5, 48)), RANDOM.normal(size=5)
    write_weights("weights", {"y": [weights, bias]}, "legacy", schema=1)
    layer = """layer { name: "y" type: "Convolution" bottom: "x" top: "y"
      convolution_param { num_output: 5 kernel_size: 4 } }"""
    Path("net").write_text(input_layer(*X.shape) + layer)
    error = tazza.fails("inspect", "net", "weights")
    assert "1x1x5x48 in the file and 5x3x4x4 in the net, which are as many numbers" in error
    assert "--reshape_weights" in error
    y, notes = run(tazza, layer, "--reshape_weights")
    assert y.reshape(2, 5) == pytest.approx(X.reshape(2, -1) @ weights.T + bias, abs=1e-5)
    assert "were reshaped: y" in notes


def test_a_transposed_matrix_is_never_reshaped(tazza):
    write_weights("weights", {"y": [numpy.ones((5, 48)), numpy.ones(5)]})
    Path("net").write_text(input_layer(*X.shape) + dense("y", "x", 5, "transpose: true"))
    assert "--reshape" not in tazza.fails("inspect", "net", "weights", "--reshape_weights")


@pytest.mark.usefixtures("database")
def test_fine_tuning_with_other_classes_lists_misfits_and_can_start_them_afresh(tazza):
    shapes = {"hidden": (6, 64), "score": (10, 6), "other": (10, 6), "gone": (2, 2)}
    stored = {
        name: [RANDOM.normal(size=shape), RANDOM.normal(size=shape[0])]
        for name, shape in shapes.items()
    }
    write_weights("weights", stored)
    heads = "".join(dense(name, "hidden", 4) for name in ("score", "other", "new"))
    loss = 'layer { name: "loss" type: "SoftmaxWithLoss" bottom: ["score", "label"] top: "loss" }'
    write_solver(DATA_LAYER + dense("hidden", "data", 6) + heads + loss, max_iter=0)
    error = tazza.fails("train", "--solver", "solver", "--weights", "weights")
    assert re.findall(r"'(\w+)', blob (\d)", error) == [
        (name, blob) for name in ("score", "other") for blob in "01"
    ]
    assert not list(Path().glob("out*"))
    log = tazza("train", "--solver", "solver", "--weights", "weights", "--skip_mismatched").stderr
    assert "1 layer got weights: hidden\n" in log
    assert "start from their fillers: score, other, new\n" in log
    assert "no layers for these weights in weights: gone\n" in log
    saved = read_weights("out_iter_0.caffemodel")
    assert saved["hidden", 0] == pytest.approx(stored["hidden"][0].ravel())
    assert saved["score", 0].size == 24


@pytest.mark.usefixtures("database")
@pytest.mark.parametrize("stored", [{}, {"norm": [[0], [0], [0]]}])
def test_global_statistics_that_are_missing_or_zero_are_said_before_training(tazza, stored):
    write_weights("weights", {"score": [numpy.zeros((4, 64)), numpy.zeros(4)], **stored})
    layers = """layer { name: "norm" type: "BatchNorm" bottom: "data" top: "norm"
      batch_norm_param { use_global_stats: true } }"""
    loss = 'layer { name: "loss" type: "SoftmaxWithLoss" bottom: ["score", "label"] top: "loss" }'
    write_solver(DATA_LAYER + layers + dense("score", "norm", 4) + loss, max_iter=1)
    log = tazza("train", "--solver", "solver", "--weights", "weights").stderr
    assert re.search(r"use_global_stats but no statistics.*: norm\n(.*\n)*.*Solving", log)


def norm_layers(form):
    settings = {"caffe": "", "bare": "", "scale_bias": "scale_bias: true"}.get(
        form, "scale_filler { value: 1 } bias_filler { value: 0 }"
    )
    layers = f"""layer {{ name: "norm" type: "BatchNorm" bottom: "x" top: "y"
      batch_norm_param {{ eps: 0.001 {settings} }} }}"""
    scale = """layer { name: "scale" type: "Scale" bottom: "y" top: "y"
      scale_param { bias_term: true } }"""
    return layers + (scale if form == "caffe" else "")


MEAN, GAIN, BIAS = RANDOM.normal(size=(3, 3))
VARIANCE = RANDOM.uniform(0.5, 2, 3)
NORM = ("norm", "BatchNorm")
LAYOUTS = {
    "caffe": {NORM: [7 * MEAN, 7 * VARIANCE, [7]], ("scale", "Scale"): [GAIN, BIAS]},
    "0.15": {NORM: [GAIN, BIAS, MEAN, VARIANCE, [0]]},
    "0.15 cudnn": {
        NORM: [numpy.reshape(b, (1, -1, 1, 1)) for b in (GAIN, BIAS, MEAN, VARIANCE, 3)],
    },
    "0.16.4": {NORM: [MEAN, VARIANCE, [0], GAIN, BIAS]},
    "0.17": {NORM: [MEAN, VARIANCE, [1], GAIN, BIAS]},
}


def normalised(gain=GAIN, bias=BIAS):
    last = (X.transpose(0, 2, 3, 1) - MEAN) / numpy.sqrt(VARIANCE + 0.001) * gain + bias
    return last.transpose(0, 3, 1, 2)


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("net", ["caffe", "bare", "fillers", "scale_bias"])
def test_all_layouts_of_batch_norm_load_into_all_nets_and_agree(tazza, layout, net):
    write_weights("weights", LAYOUTS[layout])
    y, notes = run(tazza, norm_layers(net))
    # Such a net has no Scale layer, and nothing in its file says that it wants one.
    expected = normalised(1, 0) if (layout, net) == ("caffe", "bare") else normalised()
    assert y == pytest.approx(expected, abs=1e-5)
    assert ("third blob of 0" in notes) == (layout == "0.16.4")


def test_three_blobs_whose_weight_is_zero_are_averages(tazza):
    write_weights("weights", {NORM: [MEAN, VARIANCE, [0]]})
    y, notes = run(tazza, norm_layers("bare"))
    assert y == pytest.approx(normalised(1, 0), abs=1e-5)
    assert "taken as 1: norm" in notes


@pytest.mark.parametrize("old", [False, True])
def test_the_other_layers_of_a_file_show_the_order_for_one_channel(tazza, old):
    gain, bias, mean, variance = [2], [3], [1], [4]
    blobs = [gain, bias, mean, variance, [0]] if old else [mean, variance, [1], gain, bias]
    other = LAYOUTS["0.15" if old else "0.17"][NORM]
    write_weights("weights", {NORM: blobs, ("other", "BatchNorm"): other})
    Path("net").write_text(input_layer(2, 1, 1, 1) + norm_layers("fillers"))
    numpy.save("x.npy", numpy.reshape([1, 5], (2, 1, 1, 1)))
    tazza("run", "net", "weights", "--input", "x.npy", "--output", "y.npy")
    assert numpy.load("y.npy").ravel() == pytest.approx([3, 7], abs=1e-3)


def test_without_weights_statistics_change_nothing(tazza):
    Path("net").write_text(input_layer(*X.shape) + norm_layers("bare"))
    numpy.save("x.npy", X)
    tazza("run", "net", "--input", "x.npy", "--output", "y.npy")
    assert numpy.load("y.npy") == pytest.approx(X / numpy.sqrt(1.001), abs=1e-5)


def test_a_scale_without_a_bias_becomes_the_gain(tazza):
    write_weights("weights", {**LAYOUTS["caffe"], ("scale", "Scale"): [GAIN]})
    y, _ = run(tazza, norm_layers("scale_bias"))
    assert y == pytest.approx(normalised(bias=0), abs=1e-5)


def test_hdf5_cannot_say_which_scale_is_a_gain(tazza, database):
    loss = CLASSIFIER.replace('bottom: "data"', 'bottom: "y"')
    caffe, nvcaffe = (norm_layers(x).replace('"x"', '"data"') for x in ("caffe", "scale_bias"))
    write_solver(DATA_LAYER + caffe + loss, max_iter=1, snapshot_format="HDF5")
    tazza("train", "--solver", "solver")
    write_solver(DATA_LAYER + nvcaffe + loss)
    error = tazza.fails("test", "--model", "net", "--weights", "out_iter_1.caffemodel.h5")
    assert "does not keep the order of layers" in error


def test_two_param_blocks_are_those_of_the_gain_and_the_bias(tazza):
    layers = """layer { name: "d" type: "DummyData" top: "x"
      dummy_data_param { shape { dim: 4 dim: 3 } data_filler { type: "gaussian" } } }"""
    frozen = 'top: "y" loss_weight: 1' + " param { lr_mult: 0 decay_mult: 0 }" * 2
    write_solver(layers + norm_layers("fillers").replace('top: "y"', frozen), weight_decay=0.5)
    write_weights("weights", LAYOUTS["0.15"])
    tazza("train", "--solver", "solver", "--weights", "weights")
    after = read_weights("out_iter_20.caffemodel")
    assert [*after["norm", 3], *after["norm", 4]] == pytest.approx([*GAIN, *BIAS])
