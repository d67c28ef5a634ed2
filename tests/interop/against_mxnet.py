"""Compares Tazza with MXNet itself on the corpus, and has MXNet load models that Tazza wrote.

Run it with pytest, mxnet 1.9.1 and numpy below 1.24. CORPUS names the corpus folder.
"""

import os
import struct
from pathlib import Path

import mxnet as mx
import numpy
import pytest

from support.files import write_idx

CORPUS = Path(os.environ["CORPUS"]) / "mxnet"
TOLERANCE = 2e-4


def image(*shape):
    return {"data": lambda rng: rng.standard_normal(shape)}


def tokens(count, *shape):
    return lambda rng: rng.integers(0, count, shape)


INPUTS = {
    "gluon_cifar_resnet20_v1": image(2, 3, 32, 32),
    "mnist_mlp": image(2, 1, 28, 28),
    "mobileface_id_v3": {"data": tokens(256, 2, 3, 112, 112)},
    "def_legacy_0800": image(3, 200),
    "def_lstm_ptb": {"data": tokens(10000, 7, 2)},
    "def_mask_rcnn_resnet18_v1b_coco": image(1, 3, 192, 192),
    "def_mobilefacedet_yolo3": image(2, 256, 256, 3),
    "def_resnet152_old": image(1, 3, 224, 224),
    "def_resnet18_v1": image(2, 3, 224, 224),
    "def_resnet50_v2": image(1, 3, 224, 224),
    "def_simple_pose_resnet18_v1b": image(1, 3, 256, 192),
    "def_squeezenet1.0": image(2, 3, 224, 224),
    "def_ssd_512_resnet50_v1": image(1, 3, 512, 512),
    "def_ssd_512_vgg16_atrous": image(1, 3, 512, 512),
    "def_static_bert_qa": {
        "data0": tokens(30522, 1, 384),
        "data1": tokens(2, 1, 384),
        "data2": lambda _: numpy.array([300]),
    },
    "def_vgg16_ucf101": image(1, 3, 224, 224),
}


def seeded(name, shape, rng):
    """Values with which activations neither die out nor blow up."""
    if "anchor" in name and shape[-1] > 2:  # centres and sizes
        return rng.uniform(16, 160, shape)
    if name.endswith("_var") or "anchor" in name or "offset" in name or "scale" in name:
        return rng.uniform(0.8, 1.6, shape)
    if name.endswith("_gamma"):
        return rng.uniform(0.4, 0.9, shape)
    spread = numpy.prod(shape[1:]) ** -0.5 if len(shape) > 1 else 0.1
    return rng.standard_normal(shape, numpy.float32) * spread


def shapes_of(symbol, inputs):
    """MXNet cannot work out the shape of a label that is reshaped."""
    shapes = {name: x.shape for name, x in inputs.items()}
    if "lstm_parameters" in symbol.list_arguments():
        shapes["softmax_label"] = shapes["data"]
    return shapes


def weights_for(folder, symbol, inputs, rng):
    for path in folder.glob("*.params"):
        return path
    shapes, _, others = symbol.infer_shape(**shapes_of(symbol, inputs))
    named = [("arg", *pair) for pair in zip(symbol.list_arguments(), shapes, strict=True)]
    named += [("aux", *pair) for pair in zip(symbol.list_auxiliary_states(), others, strict=True)]
    weights = {
        f"{kind}:{name}": mx.nd.array(seeded(name, shape, rng))
        for kind, name, shape in named
        if name not in inputs and not name.endswith("label")
    }
    mx.nd.save("seeded.params", weights)
    return "seeded.params"


def run_mxnet(symbol, weights, inputs):
    executor = symbol.simple_bind(mx.cpu(), "null", **shapes_of(symbol, inputs))
    for name, value in mx.nd.load(str(weights)).items():
        value.copyto((executor.arg_dict | executor.aux_dict)[name[4:]])
    return [y.asnumpy() for y in executor.forward(**inputs)]


def run_tazza(tazza, model, weights, inputs, outputs):
    for name, value in inputs.items():
        numpy.save(f"{name}.npy", value)
    given = [f"--input={name}={name}.npy" for name in inputs]
    tazza("run", model, weights, *given, *(f"--output={name}={name}.npy" for name in outputs))
    return [numpy.load(f"{name}.npy") for name in outputs]


def in_order_of(expected, got):
    """Detections are classes, scores, boxes and perhaps masks. Scores that only rounding tells
    apart may come in either order."""
    results = [[] for _ in got]
    for n, (scores, boxes) in enumerate(zip(expected[1], expected[2], strict=True)):
        distances = abs(boxes[:, None] - got[2][n]).max(2) + abs(expected[0][n] - got[0][n].T)
        distances[abs(scores - got[1][n].T) > 2e-6] = numpy.inf
        order = distances.argmin(1)
        print(f"{(scores > 0).sum()} found, {(got[2][n][order] != got[2][n]).any(1).sum()} moved")
        for result, y in zip(results, got, strict=True):
            result.append(y[n][order])
    return [numpy.stack(result) for result in results]


def compare(names, got, expected):
    assert numpy.ptp(expected[-1]) > 0
    if len(names) > 1:
        got = in_order_of(expected, got)
    for name, mine, theirs in zip(names, got, expected, strict=True):
        assert mine.shape == theirs.shape, name
        error = abs(mine - theirs).max() / max(abs(theirs).max(), 1e-30)
        print(f"{name} {theirs.shape}: {error:.1e}")
        assert error <= TOLERANCE, name


@pytest.mark.parametrize("name", INPUTS)
def test_corpus_model_gives_what_mxnet_does(tazza, name):
    rng = numpy.random.default_rng(0)
    (model,) = (CORPUS / name).glob("*.json")
    symbol = mx.sym.load(str(model))
    inputs = {name: make(rng).astype(numpy.float32) for name, make in INPUTS[name].items()}
    weights = weights_for(CORPUS / name, symbol, inputs, rng)
    names = symbol.list_outputs()
    got = run_tazza(tazza, model, weights, inputs, names)
    compare(names, got, run_mxnet(symbol, weights, inputs))


def test_the_oldest_arrays_are_read_as_mxnet_reads_them(tazza):
    path = CORPUS / "data_legacy_ndarray" / "legacy_ndarray.v0"
    expected = [x.asnumpy() for x in mx.nd.load(str(path))]
    names = [f"w{i}" for i in range(len(expected))]  # it has none
    listed = b"".join(struct.pack("<Q", len(name)) + name.encode() for name in names)
    Path("named").write_bytes(path.read_bytes()[:-8] + struct.pack("<Q", len(names)) + listed)
    symbol = mx.sym.Group([mx.sym.broadcast_add(mx.sym.var("data"), mx.sym.var(n)) for n in names])
    symbol.save("symbol.json")
    got = run_tazza(tazza, "symbol.json", "named", {"data": numpy.zeros(1)}, symbol.list_outputs())
    assert numpy.array_equal(got, expected)


@pytest.mark.parametrize("name", ["gluon_cifar_resnet20_v1", "mnist_mlp"])
def test_mxnet_loads_what_was_trained_on_other_classes(tazza, name):
    rng = numpy.random.default_rng(0)
    inputs = {"data": INPUTS[name]["data"](rng).astype(numpy.float32)}
    write_idx("images", rng.integers(0, 256, (24, *inputs["data"].shape[2:])))
    write_idx("labels", numpy.arange(24) % 3)
    tazza("data", "import", "images", "labels", "db")
    files = [next((CORPUS / name).glob(pattern)) for pattern in ["*.json", "*.params"]]
    tazza("train", *files, "--data=db", "--classes=3", "--epochs=1", "--output=new")
    files = ["new-symbol.json", "new-0000.params"]
    symbol = mx.sym.load(files[0])
    got = run_tazza(tazza, *files, inputs, symbol.list_outputs())
    assert got[0].shape == (2, 3)
    if name.startswith("gluon"):
        net = mx.gluon.SymbolBlock.imports(files[0], ["data"], files[1])
        expected = net(mx.nd.array(inputs["data"]))
    else:
        module = mx.mod.Module.load("new", 0)
        module.bind([("data", inputs["data"].shape)], for_training=False)
        expected = module.predict(inputs["data"])
    compare(symbol.list_outputs(), got, [expected.asnumpy()])
