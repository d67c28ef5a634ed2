"""The layers of Caffe's forks, against NumPy versions of what each fork's source computes."""

import numpy
import pytest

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

X = 4 * normal(2, 8, 4, 6)


def check(tazza, kind, settings, function, *blobs, x=X):
    check_layers(tazza, layer(kind, "x", "y", settings, *blobs), {"x": x}, function)


def leaky_relu6(x):
    return numpy.where(x < 0, x / 4, x.clip(max=6))


def shuffle(x, groups):
    return x[:, numpy.arange(x.shape[1]).reshape(groups, -1).T.ravel()]


@pytest.mark.parametrize(
    ("kind", "settings", "function"),
    [
        ("ReLU6", "", lambda x: x.clip(0, 6)),
        ("ReLU6", "relu6_param { negative_slope: 0.25 }", leaky_relu6),
        ("ReLU6", "relu_param { negative_slope: 0.25 engine: CAFFE }", leaky_relu6),
        ("Swish", "", lambda x: x / (1 + numpy.exp(-x))),
        ("Swish", "swish_param { beta: -0.5 }", lambda x: x / (1 + numpy.exp(x / 2))),
        ("Clip", "clip_param { min: -1 max: 2.5 }", lambda x: x.clip(-1, 2.5)),
        (
            "ELU",
            "elu_param { alpha: 1.5 lambda: 1.25 }",
            lambda x: 1.25 * numpy.where(x > 0, x, 1.5 * numpy.expm1(x)),
        ),
        ("ShuffleChannel", "", lambda x: x),
        ("ShuffleChannel", "shuffle_channel_param { group: 2 }", lambda x: shuffle(x, 2)),
        ("ShuffleChannel", "shuffle_channel_param { group: 4 }", lambda x: shuffle(x, 4)),
        (
            "CropCenter",
            "crop_center_param { crop_size: [0, 3, 1, 2] }",
            lambda x: x[:, 3:-3, 1:-1, 2:-2],
        ),
        ("Upsample", "", lambda x: x),
        ("Upsample", "upsample_param { scale: 3 }", lambda x: x.repeat(3, 2).repeat(3, 3)),
    ],
)
def test_layers_of_one_formula(tazza, kind, settings, function):
    check(tazza, kind, settings, function)


@pytest.mark.parametrize(
    ("settings", "axes", "scale", "eps"),
    [
        ("", (1, 2, 3), numpy.array(3.0), 1e-10),
        ("across_spatial: false channel_shared: false", 1, normal(8), 1e-10),
        ("across_spatial: false eps: 20", 1, numpy.array(-2.0), 20),
        ("channel_shared: false", (1, 2, 3), normal(8), 1e-10),
    ],
)
def test_normalize(tazza, settings, axes, scale, eps):
    def function(x):
        return x / numpy.sqrt((x * x).sum(axes, keepdims=True) + eps) * scale.reshape(-1, 1, 1)

    check(tazza, "Normalize", f"norm_param {{ {settings} }}", function, scale)


@pytest.mark.parametrize(
    ("settings", "size", "inside"),
    [
        ("zoom_factor: 3", (10, 16), slice(None)),
        ("shrink_factor: 2", (2, 3), slice(None)),
        ("shrink_factor: 2 zoom_factor: 4", (5, 9), slice(None)),
        ("height: 7 width: 1", (7, 1), slice(None)),
        ("zoom_factor: 2 pad_beg: -1", (5, 9), slice(1, None)),
        ("height: 3 width: 5 pad_beg: -1 pad_end: -2", (3, 5), slice(1, -2)),
        ("", (5, 3), slice(None)),
    ],
)
def test_interp(tazza, settings, size, inside):
    def tents(new, old):
        return (1 - abs(numpy.linspace(0, old - 1, new)[:, None] - numpy.arange(old))).clip(0)

    def function(x, like):
        x = x[:, :, inside, inside]
        return tents(size[0], x.shape[2]) @ x @ tents(size[1], x.shape[3]).T

    net = layer("Interp", "x" if settings else "x like", "y", f"interp_param {{ {settings} }}")
    check_layers(tazza, net, {"x": X, "like": normal(1, 1, *size)}, function)


@pytest.mark.parametrize(("stride", "reverse"), [(2, False), (2, True), (3, False), (3, True)])
def test_reorg(tazza, stride, reverse):
    n, c, h, w, s = 2, 2 * stride**2, stride, 2 * stride, stride

    def function(x):
        if reverse:
            blocks = x.reshape(n, s, s, -1, h, w)
            return blocks.transpose(0, 3, 4, 1, 5, 2).reshape(n, -1, h * s, w * s)
        blocks = x.reshape(n, -1, h, s, w, s)
        return blocks.transpose(0, 3, 5, 1, 2, 4).reshape(n, -1, h // s, w // s)

    settings = f"reorg_param {{ stride: {stride} reverse: {reverse} }}"
    check(tazza, "Reorg", settings, function, x=normal(n, c, h, w))


def halve(x):
    """Max pooling by twos, and where in its plane each maximum is."""
    height, width = x.shape[2:]
    x = numpy.pad(x, [(0, 0), (0, 0), (0, height % 2), (0, width % 2)], constant_values=-1e9)
    corners = numpy.array([x[:, :, i::2, j::2] for i in (0, 1) for j in (0, 1)])
    rows, columns = 2 * numpy.indices(corners.shape[3:])
    winners = corners.argmax(0)
    return corners.max(0), (rows + winners // 2) * width + columns + winners % 2


@pytest.mark.parametrize(
    ("settings", "size"),
    [
        ("", (4, 6)),
        ("scale: 2 pad_out_h: true", (5, 6)),
        ("scale_h: 2 scale_w: 2 pad_out_w: true", (4, 5)),
        ("upsample_h: 5 upsample_w: 7", (5, 7)),
    ],
)
def test_segnet_puts_values_where_the_maxima_were(tazza, settings, size):
    def function(x):
        maxima, places = (array.reshape(6, -1) for array in halve(x))
        y = numpy.zeros_like(x)
        numpy.put_along_axis(y.reshape(6, -1), places, maxima**2, 1)
        return y

    net = layer("Pooling", "x", "small mask", "pooling_param { kernel_size: 2 stride: 2 }")
    net += layer("Power", "small", "squares", "power_param { power: 2 }")
    net += layer("Upsample", "squares mask", "y", f"upsample_param {{ {settings} }}")
    x = normal(2, 3, *size)
    check_forward(tazza, net, {"x": x}, mask=halve(x)[1])
    check_layers(tazza, net, {"x": x}, function)


@pytest.mark.parametrize("place", [-1, 4, 3e38, numpy.nan])
def test_a_mask_may_not_point_outside_its_plane(tazza, place):
    inputs = {"x": normal(1, 1, 1, 1), "mask": [[[[place]]]]}
    flags = write_inputs(layer("Upsample", "x mask", "y"), inputs)
    assert "the mask points to place" in tazza.fails("run", "net", *flags)


@pytest.mark.parametrize("shape", [(2, 8), (2, 8, 1, 1)])
def test_axpy(tazza, shape):
    inputs = {"a": normal(*shape), "x": X, "b": normal(*X.shape, seed=5)}
    net = layer("Axpy", "a x b", "y")
    check_layers(tazza, net, inputs, lambda a, x, b: a.reshape(2, 8, 1, 1) * x + b)


@pytest.mark.parametrize(
    ("kind", "settings", "filters"),
    [
        ("ConvolutionDepthwise", "num_output: 8", 8),
        ("ConvolutionDepthwise", "num_output: 8 group: 8", 8),
        ("DepthwiseConvolution", "num_output: 16 group: 8 engine: CAFFE", 16),
    ],
)
def test_depthwise_convolutions(tazza, kind, settings, filters):
    w, b = normal(filters, 1, 3, 3), normal(filters)
    settings = f"convolution_param {{ {settings} kernel_size: 3 stride: 2 pad: 1 }}"
    check(tazza, kind, settings, lambda x: convolve(x, w, 2, 1, 1, 8) + b[:, None, None], w, b)


@pytest.mark.parametrize(("mode", "size"), [("true", (2, 3)), ("false", (1, 2))])
def test_ceil_mode(tazza, mode, size):
    def function(x):
        y = numpy.empty((2, 8, *size))
        for i, j in numpy.ndindex(size):
            y[:, :, i, j] = x[:, :, 2 * i : 2 * i + 3, 2 * j : 2 * j + 3].max((2, 3))
        return y

    settings = f"pooling_param {{ kernel_size: 3 stride: 2 ceil_mode: {mode} }}"
    check(tazza, "Pooling", settings, function)


def test_l1_loss(tazza):
    inputs = {"a": normal(3, 4), "b": normal(3, 2, 2)}
    net = layer("L1Loss", "a b", "y")
    check_layers(tazza, net, inputs, lambda a, b: abs(a.ravel() - b.ravel()).sum() / 3)


@pytest.mark.parametrize(("bottoms", "sigma"), [("a b", 1), ("a b u", 1), ("a b u v", 2)])
def test_smooth_l1_loss(tazza, bottoms, sigma):
    def function(a, b, u=1, v=1):
        miss = abs(u * (a - b)) * sigma**2
        return numpy.sum(v * numpy.where(miss < 1, miss**2 / 2, miss - 0.5)) / sigma**2 / 3

    inputs = {name: normal(3, 4, 2, 2, seed=i) for i, name in enumerate(bottoms.split())}
    net = layer("SmoothL1Loss", bottoms, "y", f"smooth_l1_loss_param {{ sigma: {sigma} }}")
    check_layers(tazza, net, inputs, function, constant="u v")


def test_label_smoothing_changes_the_gradient_and_not_the_loss(tazza):
    x, labels = normal(4, 5), numpy.array([3, 0, 1, 4])
    settings = "loss_param { label_smoothing: 0.2 ignore_label: 1 }"
    net, inputs = layer("SoftmaxWithLoss", "x labels", "y", settings), {"x": x, "labels": labels}
    p = numpy.exp(x) / numpy.exp(x).sum(1, keepdims=True)
    check_forward(tazza, net, inputs, y=-numpy.log(p[range(4), labels][labels != 1]).mean())
    gradient = (p - numpy.where(numpy.eye(5)[labels], 0.8, 0.05)) * (labels != 1)[:, None] / 3
    for device in DEVICES:
        assert_close(step(tazza, net, inputs, device)["x", 0], (x - gradient).ravel())
