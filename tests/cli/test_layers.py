"""The layers and options of Caffe that the recorded cases leave out."""

import re
import struct
from pathlib import Path

import numpy
import pytest

from support.files import hdf5_layer, input_layer
from support.nets import (
    DEVICES,
    assert_close,
    check_forward,
    check_layers,
    convolve,
    layer,
    normal,
    step,
    write_inputs,
)


def deconvolve(x, w, stride, pad, dilation, groups):
    """A convolution with the filters turned round, over the input spread out among zeros."""
    axes = range(2, x.ndim)
    spread = numpy.zeros((*x.shape[:2], *(numpy.subtract(x.shape[2:], 1) * stride + 1)))
    spread[(..., *(slice(None, None, s) for s in stride))] = x
    turned = numpy.concatenate([part.swapaxes(0, 1) for part in numpy.split(w, groups)])
    margin = numpy.subtract(w.shape[2:], 1) * dilation - pad
    return convolve(spread, numpy.flip(turned, axes), 1, margin, dilation, groups)


@pytest.mark.parametrize("kind", ["Convolution", "Deconvolution"])
@pytest.mark.parametrize(
    ("samples", "size", "kernel", "stride", "pad", "dilation"),
    [
        ((2,), (9,), [3], [2], [1], [2]),
        ((), (5, 4), [2, 3], [1, 2], [1, 0], [1, 1]),
        ((2, 3), (5, 4), [3, 1], [2, 1], [0, 0], [1, 2]),
        ((2,), (5, 4, 3), [2, 3, 2], [2, 1, 3], [1, 1, 0], [2, 1, 1]),
        ((1,), (3, 4, 3, 2), [2, 2, 3, 1], [1, 2, 1, 1], [0, 1, 1, 0], [1, 2, 1, 1]),
    ],
)
def test_convolution_over_any_axes(tazza, kind, samples, size, kernel, stride, pad, dilation):
    forward = kind == "Convolution"
    w, b = normal(*((6, 2) if forward else (4, 3)), *kernel), normal(6)

    def function(x):
        x = x.reshape(-1, 4, *size)
        y = (convolve if forward else deconvolve)(x, w, stride, pad, dilation, 2)
        return (y.T + b[:, None]).T.reshape(*samples, *y.shape[1:])

    settings = f"""convolution_param {{ num_output: 6 group: 2 axis: {len(samples)}
        kernel_size: {kernel} stride: {stride} pad: {pad} dilation: {dilation} }}"""
    net = layer(kind, "x", "y", settings, w, b)
    check_layers(tazza, net, {"x": normal(*samples, 4, *size)}, function)


def test_bilinear_deconvolution_with_a_large_stride(tazza):
    tent = 1 - abs(numpy.arange(32) - 15.5) / 16
    w = numpy.tile(numpy.outer(tent, tent), (3, 1, 1, 1))
    settings = """convolution_param { num_output: 3 group: 3 kernel_size: 32 stride: 16 pad: 8
        bias_term: false weight_filler { type: "bilinear" } }"""
    x = normal(1, 3, 2, 3)
    y = deconvolve(x, w, [16, 16], 8, 1, 3)
    check_forward(tazza, layer("Deconvolution", "x", "y", settings), {"x": x}, y=y)


def unfolded(x):
    taps = numpy.tile(numpy.eye(4).reshape(4, 1, 2, 2), (4, 1, 1, 1))
    return convolve(x, taps, 2, 1, 2, 4)


def standardised(x, axes, eps):
    return (x - x.mean(axes, keepdims=True)) / (x.std(axes, keepdims=True) + eps)


def box_sums(x, *window):
    ones = numpy.ones((1, 1, *window))
    return convolve(x[:, None], ones, pad=numpy.array(window) // 2)[:, 0]


def pyramid(x):
    rows, columns = (slice(2), slice(2, 5)), (slice(3), slice(3, 6))
    halves = [x[:, :, i, j].max((2, 3)) for i in rows for j in columns]
    return numpy.hstack([x.max((2, 3)), numpy.stack(halves, 2).reshape(2, -1)])


@pytest.mark.parametrize(
    ("kind", "settings", "function"),
    [
        ("Im2col", "convolution_param { kernel_size: 2 stride: 2 pad: 1 dilation: 2 }", unfolded),
        ("SPP", "spp_param { pyramid_height: 2 }", pyramid),
        ("MVN", "", lambda x: standardised(x, (2, 3), 1e-9)),
        ("MVN", "mvn_param { across_channels: true }", lambda x: standardised(x, (1, 2, 3), 1e-9)),
        (
            "MVN",
            "mvn_param { normalize_variance: false }",
            lambda x: x - x.mean((2, 3), keepdims=True),
        ),
        (
            "LRN",
            "lrn_param { local_size: 5 k: 2 }",
            lambda x: x * (2 + box_sums(x * x, 5, 1, 1) / 5) ** -0.75,
        ),
        (
            "LRN",
            "lrn_param { local_size: 3 k: 2 beta: 2 norm_region: WITHIN_CHANNEL }",
            lambda x: x * (1 + box_sums(x * x, 1, 3, 3) / 9) ** -2,
        ),
        ("Tile", "tile_param { axis: -2 tiles: 3 }", lambda x: numpy.tile(x, (3, 1))),
        ("PReLU", "prelu_param { channel_shared: true }", lambda x: numpy.maximum(x, x / 4)),
        ("Power", "power_param { power: 3 scale: -1 shift: 1 }", lambda x: (1 - x) ** 3),
        ("Power", "power_param { power: 2 scale: 0 shift: 3 }", lambda x: 0 * x + 9),
        ("Power", "power_param { power: 0 }", lambda x: 0 * x + 1),
        ("Exp", "exp_param { base: 0.5 scale: 2 shift: 1 }", lambda x: 0.5 ** (2 * x + 1)),
        ("Log", "log_param { base: 10 scale: -1 shift: 9 }", lambda x: numpy.log10(9 - x)),
    ],
)
def test_layers_of_one_formula(tazza, kind, settings, function):
    check_layers(tazza, layer(kind, "x", "y", settings), {"x": normal(2, 4, 5, 6)}, function)


def test_argmax_gives_ties_to_the_later(tazza):
    net = layer("ArgMax", "x", "best")
    net += layer("ArgMax", "x", "both", "argmax_param { top_k: 2 out_max_val: true }")
    net += layer("ArgMax", "x", "rows", "argmax_param { axis: 0 }")
    net += layer("ArgMax", "x", "values", "argmax_param { axis: -1 top_k: 2 out_max_val: true }")
    check_forward(
        tazza,
        net,
        {"x": [[7, 1, 7], [4, 5, 7]]},
        best=[[[2]], [[2]]],
        both=[[[2, 0], [7, 7]], [[2, 1], [7, 5]]],
        rows=[[0, 1, 1]],
        values=[[7, 7], [7, 5]],
    )


def test_split_slice_crop_bias_and_silence(tazza):
    net = layer("Split", "x", "left right")
    net += layer("Slice", "left", "a b c", "slice_param { axis: -1 slice_point: [1, 4] }")
    net += layer("Silence", "a c", "")
    net += layer("Crop", "right b", "cut", "crop_param { axis: 1 offset: [0, 2] }")
    net += layer("Eltwise", "b cut", "product", "eltwise_param { operation: PROD }")
    net += layer("Bias", "product z", "y", "bias_param { axis: 0 }")
    inputs = {"x": normal(2, 3, 6), "z": normal(2, 3)}
    check_layers(tazza, net, inputs, lambda x, z: x[..., 1:4] * x[..., 2:5] + z[..., None])


def test_batch_reindex(tazza):
    net, x = layer("BatchReindex", "x order", "y"), normal(3, 2, 2)
    inputs = {"x": x, "order": numpy.array([2, 0, 2, 2])}
    check_layers(tazza, net, inputs, lambda x, order: x[order], constant="order")
    for index in (3, -1, 3e38, numpy.nan):
        flags = write_inputs(net, {"x": x, "order": [index]})
        assert "not a whole number from 0 to 2" in tazza.fails("run", "net", *flags)


def log_softmax(x):
    return x - numpy.log(numpy.exp(x).sum(1, keepdims=True))


W, LABELS = normal(3, 4), numpy.array([0, 2, 1, 1, 2])
FILTERED = (
    layer("Filter", "x labels keep", "some their_labels")
    + layer("BatchNorm", "some", "normal", "batch_norm_param { use_global_stats: false eps: 1 }")
    + layer("InnerProduct", "normal", "ip", "inner_product_param { num_output: 3 }", W, [0] * 3)
)


@pytest.mark.parametrize(
    ("loss", "bottoms", "settings"),
    [
        ("SoftmaxWithLoss", "ip their_labels", ""),
        ("SoftmaxWithLoss", "ip their_labels", "loss_param { normalize: false }"),
        ("SoftmaxWithLoss", "ip their_labels", "loss_param { normalization: FULL }"),
        ("HingeLoss", "ip their_labels", ""),
        ("Reduction", "squares", "reduction_param { operation: MEAN } loss_weight: 1"),
    ],
)
def test_filtered_samples_reach_no_statistic_and_no_loss(tazza, loss, bottoms, settings):
    def function(x, labels, keep):
        x, truth = x[keep != 0], numpy.eye(3)[labels[keep != 0]]
        scores = (x - x.mean(0)) / numpy.sqrt(x.var(0) + 1) @ W.T
        if loss == "Reduction":
            return (scores**2).mean()
        if loss == "HingeLoss":
            return (1 + (1 - 2 * truth) * scores).clip(0).sum() / len(x)
        return -(log_softmax(scores) * truth).sum() / len(x)

    inputs = {"x": normal(5, 4), "labels": LABELS, "keep": numpy.array([0, 1, 0, -2, 0.5])}
    net = FILTERED + layer("Power", "ip", "squares", "power_param { power: 2 }")
    net += layer(loss, bottoms, "y", settings)
    check_layers(tazza, net, inputs, function, constant="labels keep")


def test_a_filter_may_select_nothing(tazza):
    inputs = {"x": normal(5, 4), "labels": LABELS, "keep": numpy.zeros(5)}
    net = FILTERED + layer("SoftmaxWithLoss", "ip their_labels", "y")
    check_forward(tazza, net, inputs, ip=numpy.zeros((0, 3)), y=0)
    for device in DEVICES:
        after = step(tazza, net, inputs, device)
        assert_close(after["ip", 0], W.ravel())
        assert_close(after["x", 0], inputs["x"].ravel())
        assert all(numpy.isfinite(blob).all() for blob in after.values())


@pytest.mark.parametrize("from_file", [False, True])
def test_infogain_loss(tazza, from_file):
    matrix = abs(normal(3, 3))
    header = struct.pack("10B", 8, 1, 16, 1, 24, 3, 32, 3, 42, 36)
    Path("matrix").write_bytes(header + matrix.astype("<f4").tobytes())
    settings = 'infogain_loss_param { source: "matrix" }' if from_file else ""
    settings += "loss_param { ignore_label: 1 }"
    check_layers(
        tazza,
        layer("InfogainLoss", "x labels" if from_file else "x labels h", "y", settings),
        {"x": normal(5, 3), "labels": LABELS, "h": matrix},
        lambda x, labels, h: -(h[labels] * log_softmax(x))[labels != 1].sum() / 3,
        constant="labels h",
    )


def test_stochastic_pooling_draws_by_size_and_tests_with_the_expectation(tazza):
    settings = "pooling_param { pool: STOCHASTIC kernel_size: 2 stride: 2 }"
    net, window = layer("Pooling", "x", "y", settings), numpy.array([[0.0, 1], [3, 4]])
    x = numpy.tile(window, (1, 1, 20, 20))
    check_forward(tazza, net, {"x": x}, y=numpy.full((1, 1, 20, 20), 26 / 8))
    net += layer("Power", "y", "total", "loss_weight: 1")
    for device in DEVICES:
        drawn = (x.ravel() - step(tazza, net, {"x": x}, device)["x", 0]).reshape(20, 2, 20, 2)
        assert (drawn.sum((1, 3)) == 1).all()
        assert abs(drawn.mean((0, 2)) - window / 8).max() < 0.08  # three deviations


def test_permissive_sharing_adds_the_gradients(tazza):
    def net(mode):
        shared = f'param {{ name: "w" {mode} }} inner_product_param {{ bias_term: false '
        first = layer("InnerProduct", "a", "p", shared + "num_output: 3 } loss_weight: 1", W)
        return first + layer("InnerProduct", "b", "q", shared + "num_output: 2 } loss_weight: 1")

    inputs = {"a": normal(1, 4), "b": normal(1, 6)}
    gradient = numpy.tile(inputs["a"][0], 3) + numpy.tile(inputs["b"][0], 2)
    for device in DEVICES:
        after = step(tazza, net("share_mode: PERMISSIVE"), inputs, device)
        assert_close(after["p", 0], W.ravel() - gradient)
        assert_close(after["q", 0], W.ravel() - gradient)
    write_inputs(net(""), inputs)
    assert "PERMISSIVE allows that" in tazza.fails("inspect", "net")


def test_dummy_and_memory_data(tazza):
    settings = """dummy_data_param { num: 2 channels: [1, 3] height: 1 width: 2
        data_filler { value: 5 } data_filler { value: 7 } }"""
    net = layer("DummyData", "", "a b", settings)
    settings = "memory_data_param { batch_size: 2 channels: 1 height: 1 width: 2 }"
    net += layer("MemoryData", "", "x label", settings) + layer("Concat", "a b x", "y")
    Path("net").write_text(net)
    numpy.save("x.npy", numpy.ones((2, 1, 1, 2)))
    tazza("run", "net", "--input=x=x.npy", "--output=y=y.npy")
    assert_close(numpy.load("y.npy"), numpy.tile([[[5]], [[7]], [[7]], [[7]], [[1]]], (2, 1, 1, 2)))


def test_hdf5_output_can_be_read_back(tazza):
    inputs = {"x": normal(2, 3), "z": normal(2)}
    net = layer("HDF5Output", "x z", "", 'hdf5_output_param { file_name: "saved.h5" }')
    tazza("run", "net", *write_inputs(net, inputs))
    Path("list").write_text("saved.h5\n")
    expected = {"data": inputs["x"].reshape(2, 3, 1, 1), "label": inputs["z"].reshape(2, 1, 1, 1)}
    check_forward(tazza, hdf5_layer(2, "data", "label"), {}, **expected)


# The type, the number of bottoms, settings that it cannot work with, and the complaint.
MISTAKES = [
    ("ArgMax", 1, "argmax_param { axis: 1 top_k: 5 }", "top 5 of only 4"),
    ("Axpy", 3, "", "one value for each channel"),
    ("Clip", 1, "clip_param { min: 2 max: 1 }", "needs a min"),
    ("Convolution", 1, "param { lr_mult: 1 } convolution_param { num_output: 1 }", "kernel_size"),
    ("Crop", 2, "crop_param { offset: 2147483647 }", "has no stretch"),
    ("CropCenter", 1, "crop_center_param { crop_size: [0, 2, 0, 0] }", "has no stretch"),
    ("Deconvolution", 1, "convolution_param { num_output: 1 kernel_size: 1 pad: 3 }", "below 1"),
    ("DetectionOutput", 3, "detection_output_param { num_classes: 2 }", "priors must be"),
    ("Filter", 2, "", "one value for each sample"),
    ("InfogainLoss", 2, "infogain_loss_param { axis: 1 }", "the matrix must be"),
    ("Interp", 1, "interp_param { zoom_factor: 2 height: 3 width: 3 }", "just one of these"),
    ("Log", 1, "log_param { base: 1 shift: 1 }", "no logarithm"),
    ("LRN", 1, "lrn_param { local_size: 4 norm_region: WITHIN_CHANNEL }", "must be odd"),
    ("PriorBox", 2, "prior_box_param { min_size: -1 offset: 0 }", "numbers above 0"),
    ("Proposal", 3, "proposal_param { ratio: 1 scale: 8 nms_thresh: 1 }", "need scores of"),
    ("PSROIPooling", 2, "psroi_pooling_param { group_size: 3 }", "needs spatial_scale"),
    ("Reorg", 1, "reorg_param { stride: 4 reverse: true }", "does not divide"),
    ("ROIPooling", 2, "roi_pooling_param { pooled_h: 2 pooled_w: 2 }", "rows of 5"),
    ("ShuffleChannel", 1, "shuffle_channel_param { group: 3 }", "must divide"),
    ("SmoothL1Loss", 2, "smooth_l1_loss_param { sigma: 0 } loss_param {}", "sigma must be"),
    ("SoftmaxWithLoss", 2, "softmax_param { axis: 4 }", "has no axis 4"),
    ("SPP", 1, "spp_param { pyramid_height: 9 pool: AVE }", "too small"),
    ("Tile", 1, "tile_param { tiles: 2147483647 }", "more than the limit"),
    ("Upsample", 2, "upsample_param { scale: 1.5 pad_out_h: true }", "a whole number"),
]


def faulty_layers(bottom):
    return "".join(layer(k, f"{bottom} " * count, k, text) for k, count, text, _ in MISTAKES)


def test_impossible_settings_are_all_explained(tazza):
    Path("net").write_text(input_layer(2, 4, 6, 6) + faulty_layers("x"))
    error = tazza.fails("inspect", "net")
    for kind, _, _, words in MISTAKES:
        assert re.search(f"layer '{kind}': .*{words}", error), kind


@pytest.mark.parametrize(
    ("faulty", "words"),
    [
        (layer("SoftmaxWithLoss", "x", "y", "loss_param { ignore_label: 1 }"), "takes 2 bottoms"),
        (layer("PReLU", "x", "x y", "param { lr_mult: 1 }"), "takes 1 top"),
        (
            layer("Filter", "x x", "y")
            + layer("SoftmaxWithLoss", "y y", "z", "softmax_param { axis: 0 }"),
            "the classes are steps or samples",
        ),
    ],
    ids=["loss_param", "param", "later nodes"],
)
def test_the_first_problem_of_a_layer_is_the_one_told(tazza, faulty, words):
    Path("net").write_text(input_layer(2) + faulty)
    assert words in tazza.fails("inspect", "net")


def test_layers_after_an_unsupported_one_are_not_blamed(tazza):
    Path("net").write_text(input_layer(2) + layer("Magic", "x", "m") + faulty_layers("m"))
    assert re.findall(r"layer '(\w+)'", tazza.fails("inspect", "net")) == ["m"]
