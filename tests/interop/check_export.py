"""What `tazza convert` writes, in onnx.checker and in ONNX Runtime.

CORPUS may name the folder of real models. With THOROUGH=1 the largest of them are converted too,
and all the recordings and node tests in the place of a sample.
"""

import json
import os
import re
import struct
from pathlib import Path

import numpy
import onnx
import onnxruntime
import pytest
from onnx import numpy_helper

from cli import test_detection, test_fork_layers, test_layers
from interop import check_node_tests
from support import recorded
from support.nets import layer, normal, write_inputs
from support.onnx_files import node, write_model

ROOT = Path(__file__).parents[2]
FIXTURES = ROOT / "tests/fixtures"
CORPUS = Path(os.environ["CORPUS"]) if "CORPUS" in os.environ else None
THOROUGH = bool(os.environ.get("THOROUGH"))
DOCUMENTED = set(
    (ROOT / "docs/export.md")
    .read_text()
    .split("## Operators")[1]
    .replace(",", " ")
    .replace(".", " ")
    .split()
)
FILLERS = 'weight_filler { type: "gaussian" std: 0.5 } bias_filler { type: "gaussian" }'
TYPES = {"tensor(float)": "f4", "tensor(int64)": "i8", "tensor(bool)": "?"}


class Converted:
    def __init__(self, tazza, *arguments, outputs=(), flags=()):
        self.tazza, self.source = tazza, arguments
        flags = [*flags, *(f"--output={name}" for name in outputs), "--threads=1"]
        tazza("convert", *arguments, *flags, "-o", "m.onnx")
        onnx.checker.check_model("m.onnx", full_check=True)
        self.graph = onnx.load("m.onnx", load_external_data=False).graph
        self.operators = [one.op_type for one in self.graph.node]
        assert set(self.operators) <= DOCUMENTED
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = 1, 3
        self.session = onnxruntime.InferenceSession("m.onnx", options)
        self.shapes = {port.name: port.shape for port in self.session.get_inputs()}

    def run(self, inputs):
        ports = [*self.session.get_inputs(), *self.session.get_overridable_initializers()]
        feed = {
            p.name: numpy.asarray(inputs[p.name], TYPES[p.type]) for p in ports if p.name in inputs
        }
        names = [port.name for port in self.session.get_outputs()]
        results = dict(zip(names, self.session.run(None, feed), strict=True))
        return {
            name.removesuffix("_out") if name[:-4] in feed else name: y
            for name, y in results.items()
        }

    def gives(self, inputs, expected):
        results = self.run(inputs)
        for name, array in expected.items():
            assert_close(results[name], array, name)

    def run_source(self, inputs, names):
        flags = [f"--output={name}=y{i}.npy" for i, name in enumerate(names)]
        for i, name in enumerate(self.shapes):
            numpy.save(f"x{i}.npy", inputs[name])
            flags.append(f"--input={name}=x{i}.npy")
        self.tazza("run", *self.source, *flags, "--threads=1")
        return {name: numpy.load(f"y{i}.npy") for i, name in enumerate(names)}

    def matches_source(self, inputs):
        results = self.run(inputs)
        names = [name for name in results if not re.search("_[hc]_out(_[0-9]+)?$", name)]
        expected = self.run_source(inputs, names)
        for name in names:
            assert_close(results[name], expected[name], name)
        return expected

    def noise(self, **sizes):
        return {
            name: normal(*(sizes.get(size, size) for size in shape), seed=seed)
            for seed, (name, shape) in enumerate(self.shapes.items())
        }


def assert_close(found, expected, name):
    expected = numpy.asarray(expected, "f8")
    assert found.shape == expected.shape, name
    largest = abs(expected[abs(expected) < 1e38]).max(initial=1e-3)
    numpy.testing.assert_allclose(found, expected, 1e-6, 2e-4 * largest, err_msg=name)


def shape_flags(inputs):
    return [f"--shape={name}={'x'.join(map(str, x.shape))}" for name, x in inputs.items() if x.ndim]


def sample(items, step):
    return list(items)[:: 1 if THOROUGH else step]


SHARED_CASES = [CORPUS.parent / "cases/forward", CORPUS / "caffe"] if CORPUS else []
CASES = sorted(
    path.parent
    for folder in (FIXTURES / "cases/forward", *SHARED_CASES)
    for path in folder.glob("*/case.json")
)


@pytest.mark.parametrize("folder", CASES, ids=lambda path: path.name)
def test_a_case_gives_what_caffe_gave(tazza, folder):
    case = json.loads((folder / "case.json").read_text())
    inputs, expected = (
        {name: numpy.load(folder / file) for name, file in case[part].items()}
        for part in ("inputs", "outputs")
    )
    shapes = shape_flags(inputs)
    Converted(tazza, *(folder / file for file in case["model"]), *shapes, outputs=expected).gives(
        inputs, expected
    )


def borrowed_from(module):
    left_out = (
        "test_hdf5_output_can_be_read_back",  # its inputs come from files
        "test_huge_regions_are_cut_to_the_image",  # they overflow ONNX Runtime's integers
    )
    for name, function in vars(module).items():
        if name.startswith("test_") and name not in left_out:
            names = set(function.__code__.co_names)
            if names & {"check_forward", "check_layers"}:
                yield f"{name}_of_{module.__name__.split('.')[1]}", function


def forward_in_onnx(tazza, layers, inputs, **expected):
    write_inputs(layers, inputs)
    if "eta: 0." in layers:
        assert "eta" in tazza.fails("convert", "net", "-o", "m.onnx")
    else:
        for flags in ([], ["--fixed_shapes"]):
            Converted(tazza, "net", flags=flags, outputs=expected).gives(inputs, expected)


def layers_in_onnx(tazza, layers, inputs, function, constant=""):
    forward_in_onnx(tazza, layers, inputs, y=function(**inputs))


# The tests of Caffe's layers and their forks' run here again, with ONNX Runtime doing the work.
for borrowed in (test_detection, test_fork_layers, test_layers):
    globals().update(borrowed_from(borrowed))


@pytest.fixture(autouse=True)
def onnx_in_the_place_of_run(monkeypatch):
    for module in (test_detection, test_fork_layers, test_layers):
        monkeypatch.setattr(module, "check_forward", forward_in_onnx)
        monkeypatch.setattr(module, "check_layers", layers_in_onnx)


RECORDINGS = {
    f"{path.parent.name}-{name}": case
    for path in sorted(FIXTURES.glob("*/*.tar.gz"))
    for name, case in recorded.load(path).items()
    if "output" in case
}


@pytest.mark.parametrize("name", sample(RECORDINGS, 4))
def test_a_recording_gives_what_its_program_gave(tazza, name):
    case = RECORDINGS[name]
    files = [part for part in ("model", "weights") if part in case]
    for part in files:
        Path(part).write_bytes(case[part])
    inputs = dict(case.get("input", {}))
    if re.search(b'"(SoftmaxOutput|\\w+RegressionOutput|WarpCTC)"', case["model"]):
        inputs.pop("label", None)  # which only training reads
    shapes = shape_flags(inputs)
    if re.search(b"CTCLoss|ctc_loss|MultiBoxTarget", case["model"]):
        assert "no ONNX form" in tazza.fails("convert", *files, *shapes, "-o", "m.onnx")
        return
    model = Converted(tazza, *files, *shapes, outputs=case["output"])
    model.gives(inputs, case["output"])
    # Without pictures, nothing shows that the rows of im_info are a batch.
    if "other_output" in case and not (
        "im_info" in inputs and all(x.ndim < 4 for x in inputs.values())
    ):
        model.gives(case["other_input"], case["other_output"])


@pytest.mark.parametrize("path", sorted(FIXTURES.glob("onnx/*.onnx")), ids=lambda path: path.stem)
def test_pytorchs_exports_survive_the_round_trip(tazza, path):
    case = numpy.load(path.with_name(path.stem.split("_")[0] + ".npz"))
    model = Converted(tazza, path)
    (x,), y = model.shapes, model.graph.output[0].name
    model.gives({x: case["x"]}, {y: case["y"]})


def node_tests():
    for case in sample(check_node_tests.CASES, 12):
        graph = onnx.load(case / "model.onnx").graph
        # Halves are worked out as floats, and MaxUnpool's indices would suit no other batch.
        is_unfit = re.search("FLOAT16|fp16|maxunpool", case.name)
        if not is_unfit and not check_node_tests.reason_to_leave_out(case, graph):
            yield pytest.param(case, id=case.name)


@pytest.mark.parametrize("case", list(node_tests()))
def test_onnxs_node_tests_survive_the_round_trip(tazza, case):
    """All inputs but the first become weights, since shapes may follow from their numbers."""
    source = onnx.load(case / "model.onnx")
    graph = source.graph
    inputs = dict(
        zip(
            (port.name for port in graph.input),
            check_node_tests.tensors(case, "input", len(graph.input)),
            strict=True,
        )
    )
    outputs = check_node_tests.tensors(case, "output", len(graph.output))
    is_data = [
        i == 0 and (x.ndim > 1 or x.dtype.kind == "f" and x.ndim)
        for i, x in enumerate(inputs.values())
    ]
    graph.initializer.extend(
        numpy_helper.from_array(x, name)
        for (name, x), data in zip(inputs.items(), is_data, strict=True)
        if not data
    )
    onnx.save(source, "source.onnx")
    if re.search("volumetric|scatter_elements_with_reduction_m", case.name):
        assert "opset 17" in tazza.fails("convert", "source.onnx", "-o", "m.onnx")
    else:
        Converted(tazza, "source.onnx").gives(
            inputs, dict(zip((port.name for port in graph.output), outputs, strict=True))
        )


@pytest.mark.parametrize("seed", sample(range(120), 5))
def test_pooling_is_right_at_every_size(tazza, seed):
    chance = numpy.random.default_rng(seed)
    kernel, stride = chance.integers(1, 5, (2, 2))
    pad = chance.integers(0, kernel) * (seed % 3 > 0)
    settings = f"""kernel_h: {kernel[0]} kernel_w: {kernel[1]} stride_h: {stride[0]}
        stride_w: {stride[1]} pad_h: {pad[0]} pad_w: {pad[1]}
        round_mode: {"FLOOR" if seed % 4 == 3 else "CEIL"}"""
    layers = "".join(
        layer("Pooling", "x", method, f"pooling_param {{ pool: {method} {settings} }}")
        for method in ("MAX", "AVE")
    )
    write_inputs(layers, {"x": normal(2, 2, 5, 6)})
    model = Converted(tazza, "net")
    assert model.shapes["x"][2:] == ["height", "width"]
    for side in range(4, 8):
        model.matches_source({"x": normal(2, 2, side, side + 1)})
    Converted(tazza, "net", flags=["--fixed_shapes"]).matches_source({"x": normal(2, 2, 5, 6)})


@pytest.mark.parametrize("method", ["MAX", "AVE"])
def test_a_pyramid_takes_any_size(tazza, method):
    write_inputs(
        layer("SPP", "x", "y", f"spp_param {{ pyramid_height: 3 pool: {method} }}"),
        {"x": normal(1, 2, 9, 9)},
    )
    model = Converted(tazza, "net")
    for side in (7, 10, 13):
        model.matches_source({"x": normal(3, 2, side, side + 1)})


def test_zeros_before_a_maximum_stay_zeros(tazza):
    nodes = [node("Pad", "x pads", "wide"), node("MaxPool", "wide", "y", kernel_shape=[2, 2])]
    write_model("source.onnx", nodes, [1, 1, 3, 3], pads=numpy.array([0, 0, 1, 1, 0, 0, 1, 1]))
    Converted(tazza, "source.onnx").matches_source({"x": -abs(normal(1, 1, 3, 3))})


def cells(kind, bottoms, settings=""):
    return layer(kind, bottoms, "y", f"recurrent_param {{ num_output: 4 {FILLERS} {settings} }}")


FLAGS = (normal(6, 3) > -0.6).astype("f4")
CELLS = pytest.mark.parametrize("kind", ["LSTM", "GRU", "RNN"])


@CELLS
@pytest.mark.parametrize("settings", ["", "num_layers: 2 bidirectional: true"])
@pytest.mark.parametrize("padded", [False, True])
@pytest.mark.parametrize("bottoms", ["", "flags", "flags still"])
def test_recurrent_layers(tazza, kind, settings, padded, bottoms):
    inputs = {
        "x": normal(6, 3, 2),
        "flags": FLAGS,
        "still": normal(3, 5),
        "lengths": numpy.array([4, 0, 6]),
    }
    front = layer("Sequence", "x lengths", "padded") if padded else ""
    write_inputs(front + cells(kind, f"{'padded' if padded else 'x'} {bottoms}", settings), inputs)
    model = Converted(tazza, "net", outputs=["y"])
    assert model.shapes["x"] == [6 if bottoms else "steps", "batch", 2]
    assert model.operators.count(kind) == (6 if bottoms else 1) * (4 if settings else 1)
    model.matches_source(inputs)


@CELLS
def test_state_is_carried_by_the_caller(tazza, kind):
    inputs = {"x": normal(6, 3, 2), "flags": FLAGS}
    write_inputs(cells(kind, "x flags"), inputs)
    model = Converted(tazza, "net", "--shape=x=2x1x2", "--shape=flags=2x1")
    state = {}
    for t, expected in enumerate(numpy.split(model.run_source(inputs, ["y"])["y"], 3)):
        results = model.run({**state, **{name: x[2 * t : 2 * t + 2] for name, x in inputs.items()}})
        assert_close(results.pop("y"), expected, "y")
        state = {name.replace("_out", "_in"): value for name, value in results.items()}


def test_transcripts_are_decoded(tazza):
    inputs = {"x": normal(9, 3, 3), "lengths": numpy.array([9, 0, 5])}
    write_inputs(
        layer("Sequence", "x lengths", "padded") + layer("CtcDecoder", "padded", "y"), inputs
    )
    assert Converted(tazza, "net").matches_source(inputs)["y"].max() > 0


@pytest.mark.parametrize(
    ("kind", "tops", "settings"),
    [
        ("SoftmaxWithLoss", "y", ""),
        ("SoftmaxWithLoss", "y", "loss_param { ignore_label: 1 }"),
        ("SoftmaxWithLoss", "y", "loss_param { ignore_label: 1 normalization: FULL }"),
        ("SoftmaxWithLoss", "y", "loss_param { normalization: BATCH_SIZE }"),
        ("Accuracy", "y each", "accuracy_param { top_k: 2 ignore_label: 1 }"),
    ],
)
def test_losses_and_accuracy(tazza, kind, tops, settings):
    write_inputs(
        layer(kind, "x labels", tops, settings), {"x": normal(2, 4, 3), "labels": normal(2, 3)}
    )
    inputs = {"x": normal(5, 4, 3), "labels": numpy.arange(15).reshape(5, 3) % 4}
    Converted(tazza, "net").matches_source(inputs)


def test_external_data(tazza):
    write_inputs(
        layer(
            "InnerProduct",
            "x",
            "y",
            f"inner_product_param {{ num_output: 300 {FILLERS} }}",
        ),
        {"x": normal(2, 7)},
    )
    model = Converted(tazza, "net", flags=["--external_data"])
    assert Path("m.onnx").stat().st_size < 1000
    model.matches_source({"x": normal(3, 7)})


def test_arcface(tazza):
    """A gain that fix_gamma overrules, and then as many slopes as there are columns."""
    weights = {
        name: abs(normal(4, seed=seed)) + 0.5
        for seed, name in enumerate(["gain", "bias", "mean", "variance", "slopes"])
    }
    nodes = [{"op": "null", "name": name, "inputs": []} for name in ["x", *weights]]
    nodes.append({"op": "BatchNorm", "name": "norm", "inputs": [[i, 0, 0] for i in range(5)]})
    nodes.append(
        {
            "op": "LeakyReLU",
            "name": "y",
            "attrs": {"act_type": "prelu"},
            "inputs": [[6, 0, 0], [5, 0, 0]],
        }
    )
    symbol = {
        "nodes": nodes,
        "arg_nodes": list(range(6)),
        "heads": [[7, 0, 0]],
        "attrs": {"mxnet_version": ["int", 10900]},
    }
    Path("symbol.json").write_text(json.dumps(symbol))
    params = struct.pack("<3Q", 0x112, 0, len(weights))
    for array in weights.values():
        params += (
            struct.pack("<IiIqiii", 0xF993FAC9, 0, 1, 4, 1, 0, 0) + array.astype("f4").tobytes()
        )
    params += struct.pack("<Q", len(weights))
    for name in weights:
        full = ("aux:" if name in ("mean", "variance") else "arg:") + name
        params += struct.pack("<Q", len(full)) + full.encode()
    Path("params").write_bytes(params)
    x = normal(2, 4, 4, 4)
    _, bias, mean, variance, slopes = (array[:, None, None] for array in weights.values())
    y = (x - mean) / numpy.sqrt(variance + 1e-3) + bias
    model = Converted(tazza, "symbol.json", "params", "--shape=x=2x4x4x4")
    assert_close(*model.run({"x": x}).values(), numpy.where(y > 0, y, slopes * y), "y")
    model.matches_source({"x": x})


def seeded(path):
    """A copy of a Caffe net in which the products have random weights. Its own may all be 0."""
    fillers = 'weight_filler { type: "xavier" } bias_filler { type: "gaussian" std: 0.1 }'
    if "kernelsize" in path.read_text():  # the oldest form, whose fillers are random
        return path
    text = re.sub(r"(weight|bias)_filler:?\s*\{[^}]*\}", "", path.read_text())
    Path("net").write_text(
        re.sub(r"((convolution|inner_product|recurrent)_param:?\s*\{)", rf"\1 {fillers}", text)
    )
    return "net"


# The files of each model that runs, its flags, and whether it is among the largest.
MODELS = [
    ("caffe/def_alexnet/deploy.prototxt", "", True),
    ("caffe/def_caffenet_v0/imagenet.prototxt", "", True),
    ("caffe/def_cifar10_quick/cifar10_quick.prototxt", "", False),
    ("caffe/def_crnn/deploy.prototxt", "", False),
    ("caffe/def_faster_rcnn_vgg16/test.prototxt", "", True),
    ("caffe/def_googlenet/deploy.prototxt", "--shape=data=1x3x224x224", True),
    ("caffe/def_lenet/lenet.prototxt", "", False),
    ("caffe/def_lenet_v0/lenet.prototxt", "", False),
    ("caffe/def_mobilenet_ssd/deploy.prototxt", "", False),
    ("caffe/def_mobilenet_v2/mobilenet_v2_deploy.prototxt", "", False),
    ("caffe/def_nvcaffe_detectnet/detectnet_network.prototxt", "--shape=data=1x3x96x128", True),
    ("caffe/def_resnet50/ResNet-50-deploy.prototxt", "", True),
    ("caffe/def_siamese/mnist_siamese.prototxt", "--shape=data=2x1x28x28", False),
    ("caffe/def_squeezenet11/deploy.prototxt", "--shape=data=1x3x99x99", False),
    ("caffe/def_ssd300/deploy.prototxt", "", True),
    ("caffe/def_vgg16/deploy_vgg16-dsd.prototxt", "--shape=data=1x3x224x224", True),
    ("caffe/def_warpctc_captcha/deploy.prototxt", "", False),
    ("caffe/waifu2x_upresnet10/*.prototxt *.caffemodel", "", False),
    ("caffe/yoloface_500k/*.prototxt *.caffemodel", "", False),
    ("caffe2/pinn_hemt/*_predict.model *_init.model", "", False),
    ("caffe2/style_crayon/*_predict.pb *_init.pb", "", False),
    ("mxnet/def_legacy_0800/*.json", "--shape=data=2x20", False),
    ("mxnet/def_lstm_ptb/*.json", "--shape=data=5x2", False),
    ("mxnet/def_mask_rcnn_resnet18_v1b_coco/*.json", "", True),
    ("mxnet/def_mobilefacedet_yolo3/*.json", "", False),
    ("mxnet/def_resnet152_old/*.json", "", True),
    ("mxnet/def_resnet18_v1/*.json", "", True),
    ("mxnet/def_resnet50_v2/*.json", "", True),
    ("mxnet/def_simple_pose_resnet18_v1b/*.json", "", True),
    ("mxnet/def_squeezenet1.0/*.json", "", False),
    ("mxnet/def_ssd_512_resnet50_v1/*.json", "", True),
    ("mxnet/def_ssd_512_vgg16_atrous/*.json", "", True),
    ("mxnet/def_static_bert_qa/*.json", "", True),
    ("mxnet/def_vgg16_ucf101/*.json", "", True),
    ("mxnet/gluon_cifar_resnet20_v1/*.json *.params", "--shape=data=1x3x32x32", False),
    ("mxnet/mnist_mlp/*.json *.params", "", False),
    ("mxnet/mobileface_id_v3/*.json *.params", "", False),
]


def inputs_for(model, files):
    """Two samples if it takes them, and pictures of 320 x 352 if it takes any."""
    inputs = model.noise(batch=2, height=320, width=352, steps=7)
    if "im_info" in inputs:
        inputs["im_info"] = numpy.array([[320, 352, 1]])
    if "lstm_ptb" in files or "bert" in files:
        inputs = {name: (abs(x) * 9).round() for name, x in inputs.items()}
        inputs.update(
            {"data1": inputs["data1"] % 2, "data2": numpy.array([384, 100])}
            if "bert" in files
            else {}
        )
    return inputs


@pytest.mark.skipif(not CORPUS, reason="there is no corpus")
@pytest.mark.parametrize(("files", "flags"), [row[:2] for row in MODELS if THOROUGH or not row[2]])
def test_a_model_of_the_corpus(tazza, files, flags):
    folder, patterns = files.rsplit("/", 1)
    paths = [next((CORPUS / folder).glob(pattern)) for pattern in patterns.split()]
    paths = [seeded(*paths)] if files.startswith("caffe/def_") else paths
    model = Converted(tazza, *paths, *flags.split())
    inputs = inputs_for(model, files)
    results = model.run(inputs)
    expected = model.run_source(inputs, results)
    assert any(numpy.ptp(y) > 0 for y in expected.values())
    for name, y in expected.items():
        if "crayon" in files:  # whose pixels are rounded to whole numbers
            assert abs(results[name] - y).max() <= 1
            assert (results[name] != y).mean() < 1e-3
        elif "mxnet" in files and "NonMaxSuppression" in model.operators:
            # Random weights give scores so close that neighbours change places.
            assert_close(numpy.sort(results[name], 1), numpy.sort(y, 1), name)
        else:
            assert_close(results[name], y, name)
    Path("m.onnx").unlink()
