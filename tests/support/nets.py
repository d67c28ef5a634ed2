"""Small nets made of text, and ways to check what they compute."""

from pathlib import Path

import numpy

from support.files import read_weights, write_solver

DEVICES = ("cpu", "reference")


def normal(*shape, seed=0):
    """Doubles that floats can hold."""
    return numpy.random.default_rng([seed, *shape]).normal(size=shape).astype("f4").astype("f8")


def shape_text(array):
    return f"shape {{ dim: {list(numpy.shape(array))} }}"


def layer(kind, bottoms, tops, settings="", *blobs):
    """The names are apart by spaces, and the layer is called after its first top."""
    name = (tops or bottoms + "_end").split()[0]
    for blob in blobs:
        settings += f" blobs {{ {shape_text(blob)} data: {numpy.ravel(blob).tolist()} }}"
    return (
        f'layer {{ name: "{name}" type: "{kind}" bottom: {bottoms.split()} top: {tops.split()} '
        f"{settings} }}\n"
    )


def write_inputs(layers, inputs):
    """Writes "net" and an array for each input, and returns the flags that name those."""
    head = ""
    for name, array in inputs.items():
        head += layer("Input", "", name, f"input_param {{ {shape_text(array)} }}")
        numpy.save(f"{name}.npy", numpy.asarray(array, "f4"))
    Path("net").write_text(head + layers)
    return [f"--input={name}={name}.npy" for name in inputs]


def assert_close(got, expected):
    assert got.shape == numpy.shape(expected)
    numpy.testing.assert_allclose(got, expected, rtol=1e-5, atol=1e-5 * abs(got).max(initial=1))


def check_forward(tazza, layers, inputs, **expected):
    flags = write_inputs(layers, inputs) + [f"--output={name}=got_{name}.npy" for name in expected]
    for device in DEVICES:
        tazza("run", "net", *flags, "--device", device)
        for name, array in expected.items():
            assert_close(numpy.load(f"got_{name}.npy"), array)


def parameter(name, array, settings=""):
    return layer(
        "Parameter", "", name, f"parameter_param {{ {shape_text(array)} }} {settings}", array
    )


def step(tazza, layers, inputs, device="cpu"):
    """The blobs after one step at a rate of 1, in which the inputs are weights too."""
    head = "".join(parameter(name, array) for name, array in inputs.items())
    write_solver(head + layers, base_lr=1, max_iter=1)
    tazza("train", "--solver", "solver", "--device", device)
    return read_weights("out_iter_1.caffemodel")


def check_layers(tazza, layers, inputs, function, constant=""):
    """Blob "y" must be `function` of the inputs, and have its slopes in those not `constant`."""
    y = function(**inputs)
    check_forward(tazza, layers, inputs, y=y)
    weights = normal(*numpy.shape(y), seed=99)
    if weights.ndim:
        layers += parameter("weighting", weights)
        layers += layer("Eltwise", "y weighting", "loss", "eltwise_param { operation: PROD }")
        layers += layer("Power", "loss", "total", "loss_weight: 1")
    else:
        weights = 1
    for device in DEVICES:
        after = step(tazza, layers, inputs, device)
        for name in inputs.keys() - constant.split():
            x = inputs[name]
            gradient = x - after[name, 0].reshape(x.shape)
            for seed in (1, 2):
                way = normal(*x.shape, seed=seed)
                ends = [function(**{**inputs, name: x + h * way}) for h in (1e-7, -1e-7)]
                slope = numpy.sum((ends[0] - ends[1]) * weights) / 2e-7
                terms = gradient * way
                assert abs(terms.sum() - slope) <= 1e-4 * max(numpy.linalg.norm(terms), 1), name


def convolve(x, w, stride=1, pad=0, dilation=1, groups=1):
    """Over all axes after the second."""
    axes = x.ndim - 2
    stride, pad, dilation = (numpy.broadcast_to(v, axes) for v in (stride, pad, dilation))
    x = numpy.pad(x, [(0, 0), (0, 0), *zip(pad, pad, strict=True)])
    room = x.shape[2:] - dilation * (numpy.array(w.shape[2:]) - 1)
    y = 0
    for tap in numpy.ndindex(w.shape[2:]):
        seen = x[(..., *map(slice, tap * dilation, tap * dilation + room, stride))]
        pairs = zip(numpy.split(seen, groups, 1), numpy.split(w[(..., *tap)], groups), strict=True)
        y = y + numpy.concatenate([numpy.einsum("nc...,kc->nk...", *p) for p in pairs], 1)
    return y
