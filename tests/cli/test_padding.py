"""A padded batch gives what its samples give alone, whatever the padding holds."""

from pathlib import Path

import numpy
import pytest

from support.files import hdf5_layer, read_weights, write_hdf5, write_png, write_solver

WIDTHS = [13, 22, 7, 16]
LABELS = numpy.array([[1, 2, 0], [3, 3, 1], [2, 0, 0], [0, 0, 0]])  # padded with the blank
PIXELS = [numpy.random.default_rng(width).integers(0, 256, (6, width)) for width in WIDTHS]

FILLERS = 'weight_filler { type: "xavier" } bias_filler { type: "gaussian" std: 0.3 }'
SEQUENCE = """layer { name: "x" type: "Sequence" bottom: ["padded", "widths"] top: "x"
  sequence_param { time_axis: 3 batch_axis: 0 } }"""

CELLS = pytest.mark.parametrize("cell", ["LSTM", "GRU", "RNN"])
DEVICES = pytest.mark.parametrize("device", ["cpu", "reference"])


# No ReLU comes before the first pooling, so a padding of zeros would win some maxima.
def reader(cell, stored_statistics=True):
    return f"""
layer {{ name: "conv" type: "Convolution" bottom: "x" top: "conv"
  convolution_param {{ num_output: 5 kernel_size: 3 pad: 1 {FILLERS} }} }}
layer {{ name: "norm" type: "BatchNorm" bottom: "conv" top: "conv"
  batch_norm_param {{ use_global_stats: {str(stored_statistics).lower()} }} }}
layer {{ name: "scale" type: "Scale" bottom: "conv" top: "conv"
  scale_param {{ bias_term: true bias_filler {{ value: -0.5 }} }} }}
layer {{ name: "max" type: "Pooling" bottom: "conv" top: "max"
  pooling_param {{ pool: MAX kernel_size: 2 stride: 2 }} }}
layer {{ name: "deep" type: "Convolution" bottom: "max" top: "deep"
  convolution_param {{ num_output: 4 kernel_size: 3 pad: 1 {FILLERS} }} }}
layer {{ name: "relu" type: "ReLU" bottom: "deep" top: "deep" }}
layer {{ name: "mean" type: "Pooling" bottom: "deep" top: "mean"
  pooling_param {{ pool: AVE kernel_size: 3 pad: 1 }} }}
layer {{ name: "permute" type: "Permute" bottom: "mean" top: "columns"
  permute_param {{ order: [3, 0, 1, 2] }} }}
layer {{ name: "reshape" type: "Reshape" bottom: "columns" top: "steps"
  reshape_param {{ shape {{ dim: [0, 0, -1] }} }} }}
layer {{ name: "cells" type: "{cell}" bottom: "steps" top: "cells"
  recurrent_param {{ num_output: 7 num_layers: 2 bidirectional: true {FILLERS} }} }}
layer {{ name: "scores" type: "InnerProduct" bottom: "cells" top: "scores"
  inner_product_param {{ num_output: 4 axis: 2 weight_filler {{ type: "gaussian" }} }} }}
layer {{ name: "loss" type: "CtcLoss" bottom: ["scores", "labels"] top: "loss" }}
layer {{ name: "text" type: "CtcDecoder" bottom: "scores" top: "text"
  ctc_decoder_param {{ beam_width: 4 }} }}
"""


def store(**arrays):
    write_hdf5("set.h5", **arrays)
    Path("list").write_text("set.h5\n")
    return hdf5_layer(len(arrays["labels"]), *arrays)


def alone(sample):
    """The source of a net that knows nothing of lengths."""
    return store(x=PIXELS[sample][None, None] / 128 - 1, labels=LABELS[[sample]])


def padded(fill, samples=(0, 1, 2, 3), width=25):
    batch = numpy.full((len(samples), 1, 6, width), fill, "f4")
    for row, sample in zip(batch, samples, strict=True):
        row[..., : WIDTHS[sample]] = PIXELS[sample] / 128 - 1
    chosen = list(samples)
    return store(padded=batch, widths=numpy.array(WIDTHS)[chosen], labels=LABELS[chosen]) + SEQUENCE


def from_database(tazza):
    for sample, pixels in enumerate(PIXELS):
        write_png(f"{sample}.png", pixels)
    lines = [f"{i}.png {' '.join(map(str, row[row > 0]))}\n" for i, row in enumerate(LABELS)]
    Path("pictures").write_text("".join(lines))
    tazza("data", "import", ".", "pictures", "db", "--transcripts", "--gray")
    return """layer { name: "data" type: "Data" top: ["x", "labels"]
      transform_param { mean_value: 128 scale: 0.0078125 pad_width: true }
      data_param { source: "db" batch_size: 4 } }"""


def make_weights(tazza, net):
    write_solver(padded(0) + net, base_lr=0, max_iter=1)
    tazza("train", "--solver", "solver")
    Path("out_iter_1.caffemodel").rename("start.caffemodel")


def results(tazza, net, device):
    Path("net").write_text(net)
    blobs = ["scores", "loss", "text"]
    flags = [f"--output={blob}={blob}.npy" for blob in blobs]
    tazza("run", "net", "start.caffemodel", "--device", device, *flags)
    return [numpy.load(f"{blob}.npy") for blob in blobs]


def moves(tazza, net, device):
    """What a step at a rate of 1 takes from each blob: its gradient, unless it is a statistic."""
    write_solver(net, base_lr=1, max_iter=1)
    tazza("train", "--solver", "solver", "--weights", "start.caffemodel", "--device", device)
    start, end = read_weights("start.caffemodel"), read_weights("out_iter_1.caffemodel")
    return {key: start[key] - end[key] for key in start}


def assert_same_moves(got, expected):
    for key, move in expected.items():
        assert got[key] == pytest.approx(move, abs=2e-5 * max(abs(move).max(), 1)), key


def padded_sources(tazza):
    yield from_database(tazza)
    for fill in (0, numpy.nan, -numpy.inf, 3e38):
        yield padded(fill)


@CELLS
@DEVICES
def test_results_are_those_of_each_sample_alone(tazza, cell, device):
    make_weights(tazza, reader(cell, stored_statistics=False))
    expected = [results(tazza, alone(i) + reader(cell), device) for i in range(4)]
    assert any((text >= 0).any() for _, _, text in expected)
    for source in padded_sources(tazza):
        scores, loss, texts = results(tazza, source + reader(cell), device)
        assert loss == pytest.approx(numpy.mean([each[1] for each in expected]), 1e-5)
        for i, (own_scores, _, text) in enumerate(expected):
            assert scores[: len(own_scores), i] == pytest.approx(own_scores[:, 0], abs=2e-5)
            assert list(texts[i][texts[i] >= 0]) == list(text[text >= 0])


@CELLS
@DEVICES
def test_gradients_are_the_sum_over_each_sample_alone(tazza, cell, device):
    make_weights(tazza, reader(cell, stored_statistics=False))
    each = [moves(tazza, alone(i) + reader(cell), device) for i in range(4)]
    expected = {key: sum(move[key] for move in each) for key in each[0]}
    assert all(move.any() for (layer, _), move in expected.items() if layer != "norm")
    for source in padded_sources(tazza):
        assert_same_moves(moves(tazza, source + reader(cell), device), expected)


@DEVICES
def test_batch_statistics_leave_the_padding_out(tazza, device):
    net = reader("LSTM", stored_statistics=False)
    make_weights(tazza, net)
    expected = moves(tazza, alone(0) + net, device)
    assert expected["norm", 1].all()
    assert_same_moves(moves(tazza, padded(numpy.nan, samples=[0]) + net, device), expected)
    expected = moves(tazza, from_database(tazza) + net, device)
    assert_same_moves(moves(tazza, padded(numpy.nan, width=40) + net, device), expected)


def after(front, **options):
    """The reader, behind a convolution to "a" and a layer from there to "b"."""
    return f"""layer {{ name: "a" type: "Convolution" bottom: "x" top: "a"
      convolution_param {{ num_output: 1 kernel_size: 1 {FILLERS} }} }}
    layer {{ name: "b" top: "b" {front} }}
    layer {{ name: "c" type: "Convolution" bottom: "b" top: "c"
      convolution_param {{ num_output: 2 kernel_size: 1 {FILLERS} }} }}
    """ + reader("GRU", **options).replace('bottom: "x"', 'bottom: "c"')


CONVOLUTION = 'type: "Convolution" bottom: "a" convolution_param { num_output: 2 ' + FILLERS
POOLING = 'type: "Pooling" bottom: "a" pooling_param {'


# The blob "padded" has no lengths, so nothing has cleared its padding.
@pytest.mark.parametrize(
    "front",
    [
        CONVOLUTION + " kernel_size: 3 }",
        CONVOLUTION + " kernel_size: 2 pad: 1 }",
        CONVOLUTION + " kernel_size: 3 pad: 1 stride: 2 }",
        CONVOLUTION + " kernel_size: 3 pad: 2 dilation: 2 }",
        POOLING + " pool: MAX kernel_size: 3 stride: 2 pad: 1 }",
        POOLING + " pool: AVE kernel_size: 3 stride: 2 pad: 1 round_mode: FLOOR }",
        'type: "Softmax" bottom: "a" softmax_param { axis: 3 }',
        'type: "Concat" bottom: ["a", "padded"]',
        'type: "Eltwise" bottom: ["padded", "a"] eltwise_param { operation: PROD }',
        'type: "Scale" bottom: ["a", "padded"] scale_param { axis: 0 }',
    ],
)
def test_other_layers_keep_padding_out_of_gradients(tazza, front):
    make_weights(tazza, after(front, stored_statistics=False))
    net = after(front)
    each = [moves(tazza, alone(i) + net.replace('"padded"', '"x"'), "reference") for i in range(4)]
    expected = {key: sum(move[key] for move in each) for key in each[0]}
    assert_same_moves(moves(tazza, padded(numpy.nan) + net, "cpu"), expected)


@pytest.mark.parametrize(
    "layer",
    [
        'type: "Pooling" pooling_param { pool: AVE global_pooling: true }',
        'type: "Pooling" pooling_param { pool: AVE kernel_size: 2 stride: 2 }',
        'type: "InnerProduct" inner_product_param { num_output: 2 }',
        'type: "Reshape" reshape_param { shape { dim: [0, -1] } }',
        'type: "Reduction" reduction_param { operation: MEAN axis: 1 }',
        'type: "Softmax" softmax_param { axis: 0 }',
        'type: "Concat" bottom: "x" concat_param { axis: 3 }',
    ],
)
def test_a_layer_that_would_let_padding_through_is_refused(tazza, layer):
    Path("net").write_text(padded(0) + f'layer {{ name: "leak" bottom: "x" top: "y" {layer} }}')
    error = tazza.fails("run", "net")
    assert "layer 'leak'" in error
    assert "padding would reach the result" in error


def test_joining_blobs_whose_lengths_differ_is_refused(tazza):
    halves = """
layer { name: "up" type: "Pooling" bottom: "x" top: "up"
  pooling_param { pool: MAX kernel_size: 2 stride: 2 } }
layer { name: "down" type: "Pooling" bottom: "x" top: "down"
  pooling_param { pool: MAX kernel_size: 2 stride: 2 round_mode: FLOOR } }
layer { name: "join" type: "Concat" bottom: ["up", "down"] top: "y" }
layer { name: "z" type: "Pooling" bottom: "y" top: "z" pooling_param { kernel_size: 3 pad: 1 } }"""
    Path("net").write_text(padded(0, width=24) + halves)
    assert "sample 0 has 7 steps in one bottom and 6 in another" in tazza.fails("run", "net")


def tagger(settings):
    return f"""
layer {{ name: "scores" type: "Convolution" bottom: "x" top: "scores"
  convolution_param {{ num_output: 4 kernel_h: 6 kernel_w: 1 {FILLERS} }} }}
layer {{ name: "loss" type: "SoftmaxWithLoss" bottom: ["scores", "labels"] top: "loss"
  loss_param {{ {settings} }} }}"""


@pytest.mark.parametrize("ignored", ["", "ignore_label: 3"])
@pytest.mark.parametrize("shape", [(4, 1, 25), (4, 1, 1, 25)])
def test_labels_of_padded_steps_are_left_out(tazza, ignored, shape):
    dice = numpy.random.default_rng(1)
    x, tags = dice.normal(size=(4, 1, 6, 25)), dice.integers(0, 4, shape)
    net = tagger(f"{ignored} normalization: NONE")

    def batch():
        return store(padded=x, widths=numpy.array(WIDTHS), labels=tags) + SEQUENCE + net

    write_solver(batch(), base_lr=0, max_iter=1)
    tazza("train", "--solver", "solver")
    Path("out_iter_1.caffemodel").rename("start.caffemodel")
    each = [
        moves(tazza, store(x=x[[n], ..., :w], labels=tags[[n], ..., :w]) + net, "reference")
        for n, w in enumerate(WIDTHS)
    ]
    expected = {key: sum(move[key] for move in each) for key in each[0]}
    assert_same_moves(moves(tazza, batch(), "cpu"), expected)


def test_a_loss_divided_by_the_padded_length_is_refused(tazza):
    Path("net").write_text(padded(0) + tagger("normalization: FULL"))
    assert "padding would reach the result" in tazza.fails("run", "net")
