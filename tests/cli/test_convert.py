"""Writing ONNX, as far as Tazza's own importer can judge it. ONNX Runtime does so in interop/."""

import json
import os
import re
from pathlib import Path

import numpy
import pytest

from support.files import write_solver
from support.nets import layer, normal, write_inputs
from support.onnx_files import node, write_model

FIXTURES = Path(__file__).parents[1] / "fixtures"
FILLERS = 'weight_filler { type: "xavier" } bias_filler { type: "gaussian" }'
CONV = layer(
    "Convolution", "x", "conv", f"convolution_param {{ num_output: 4 kernel_size: 3 {FILLERS} }}"
)
POOL = layer(
    "Pooling", "conv", "pool", "pooling_param { pool: AVE kernel_size: 3 stride: 2 pad: 1 }"
)
SCORES = layer(
    "InnerProduct", "pool", "scores", f"inner_product_param {{ num_output: 300 {FILLERS} }}"
)


def convert(tazza, *arguments):
    """The shapes of the inputs and outputs."""
    printed = tazza("convert", *arguments, "-o", "m.onnx").stdout
    return dict(re.findall(r"^  (?:input|output) +(\S+) +\w+ +(.*)", printed, re.MULTILINE))


def run(tazza, model, x, blob):
    numpy.save("given.npy", x)
    tazza("run", model, "--input", "given.npy", "--output", f"{blob}=got.npy")
    return numpy.load("got.npy")


@pytest.fixture
def net(tazza):
    write_inputs(CONV + POOL + SCORES, {"x": normal(2, 3, 9, 9)})
    return "net"


@pytest.mark.parametrize(
    "folder", sorted((FIXTURES / "cases/forward").iterdir()), ids=lambda path: path.name
)
def test_a_converted_case_gives_what_caffe_gave(tazza, folder):
    case = json.loads((folder / "case.json").read_text())
    convert(tazza, *(folder / file for file in case["model"]), "--output", "y")
    inputs = [f"--input={name}={folder / file}" for name, file in case["inputs"].items()]
    tazza("run", "m.onnx", *inputs, "--output", "y=y.npy")
    expected = numpy.load(folder / case["outputs"]["y"])
    numpy.testing.assert_allclose(numpy.load("y.npy"), expected, atol=2e-4 * abs(expected).max())


def test_sizes_stay_open_where_the_net_allows(tazza, net):
    assert convert(tazza, net) == {"x": "batch x 3 x 9 x 9", "scores": "batch x 300"}
    assert convert(tazza, net, "--fixed_shapes") == {"x": "2 x 3 x 9 x 9", "scores": "2 x 300"}
    shapes = convert(tazza, net, "--output", "pool")
    assert shapes == {"x": "batch x 3 x height x width", "pool": "batch x 4 x ? x ?"}
    for side in range(3, 8):
        x = normal(1, 3, side, side + 3)
        assert run(tazza, "m.onnx", x, "pool") == pytest.approx(
            run(tazza, net, x, "pool"), abs=1e-5
        )


@pytest.mark.parametrize("exporter", ["script", "dynamo"])
def test_an_encoder_keeps_its_batch_and_length_open(tazza, exporter):
    assert convert(tazza, FIXTURES / f"onnx/bert_{exporter}.onnx")["x"] == "batch x length"
    case = numpy.load(FIXTURES / "onnx/bert.npz")
    assert run(tazza, "m.onnx", case["x"], "y") == pytest.approx(case["y"], abs=1e-4)


def test_a_net_that_holds_for_one_shape_keeps_it(tazza):
    write_model(
        "source.onnx",
        [node("MaxPool", "x", "y", kernel_shape=[3], strides=[2], auto_pad="SAME_UPPER")],
        [1, 1, 6],
    )
    assert convert(tazza, "source.onnx") == {"x": "1 x 1 x 6", "y": "1 x 1 x 3"}


def test_layers_are_single_nodes_and_blobs_keep_their_names(tazza):
    norm = layer("BatchNorm", "conv", "norm") + layer(
        "Scale", "norm", "scaled", "scale_param { bias_term: true }"
    )
    write_inputs(CONV + norm + layer("ReLU", "scaled", "y"), {"x": normal(1, 3, 5, 5)})
    convert(tazza, "net")
    listed = [line.split()[:2] for line in tazza("inspect", "m.onnx").stdout.splitlines()[2:-1]]
    assert listed == [
        ["x", "Input"],
        ["conv", "Conv"],
        ["norm", "BatchNormalization"],
        ["y", "Relu"],
    ]
    x = normal(2, 3, 6, 5)
    for blob in ("conv", "scaled"):
        assert run(tazza, "m.onnx", x, blob) == pytest.approx(run(tazza, "net", x, blob), abs=1e-5)


def test_a_blob_that_is_wanted_is_not_merged_with_the_next(tazza):
    shift = layer("Bias", "norm", "y", "bias_param { filler { value: 5 } }")
    write_inputs(layer("BatchNorm", "x", "norm") + shift, {"x": normal(2, 3)})
    convert(tazza, "net", "--output", "norm", "--output", "y")
    found = [run(tazza, "m.onnx", normal(2, 3), blob) for blob in ("y", "norm")]
    assert found[0] - found[1] == pytest.approx(numpy.full((2, 3), 5))


def test_an_output_cannot_have_its_inputs_name(tazza):
    write_inputs('layer { name: "relu" type: "ReLU" bottom: "x" top: "x" }', {"x": normal(2, 3)})
    assert list(convert(tazza, "net")) == ["x", "x_out"]


def test_a_snapshot_converts_with_its_data_layer_as_inputs(tazza, database):
    data = layer(
        "Data",
        "",
        "x label",
        'data_param { source: "db" batch_size: 5 } transform_param { scale: 0.01 }',
    )
    Path("net").write_text(
        data + CONV + POOL + SCORES + layer("SoftmaxWithLoss", "scores label", "loss")
    )
    write_solver(Path("net").read_text(), base_lr=0.01, max_iter=2)
    tazza("train", "--solver", "solver")
    snapshot = ["net", "out_iter_2.caffemodel"]
    assert convert(tazza, *snapshot) == {
        "x": "batch x 1 x 8 x 8",
        "label": "batch",
        "loss": "scalar",
    }
    assert "--output scores" in tazza("convert", *snapshot, "-o", "m.onnx").stderr
    done = tazza("convert", *snapshot, "--output", "scores", "-o", "m.onnx")
    assert "label" not in done.stdout
    assert "scale (0.01)" in done.stderr


def test_external_data_goes_beside_the_model_and_moves_with_it(tazza, net):
    tazza("convert", net, "--external_data", "-o", "new folder/my model.ONNX")
    os.rename("new folder", "moved")
    assert sorted(os.listdir("moved")) == ["my model.ONNX", "my model.ONNX.data"]
    x = normal(3, 3, 9, 9)
    assert run(tazza, "moved/my model.ONNX", x, "scores") == pytest.approx(
        run(tazza, net, x, "scores"), abs=1e-5
    )


def test_the_same_model_gives_the_same_bytes(tazza, net):
    for name in ("a.onnx", "b.onnx"):
        tazza("convert", net, "-o", name)
    assert Path("a.onnx").read_bytes() == Path("b.onnx").read_bytes()


def test_a_failed_check_leaves_the_old_file(tazza):
    """Made-up numbers are no indices."""
    write_model(
        "source.onnx",
        [node("Sigmoid", "x", "at"), node("Gather", "table at", "y")],
        [2],
        table=normal(3).astype("f4"),
    )
    Path("m.onnx").write_text("old")
    assert "--no_check" in tazza.fails("convert", "source.onnx", "-o", "m.onnx")
    assert sorted(os.listdir()) == ["m.onnx", "source.onnx"]
    assert Path("m.onnx").read_text() == "old"
    assert "compared" not in tazza("convert", "source.onnx", "-o", "m.onnx", "--no_check").stdout


def test_what_has_no_onnx_form_is_named(tazza):
    beam = layer("CtcDecoder", "scores", "text", "ctc_decoder_param { beam_width: 4 }")
    write_inputs(layer("TanH", "x", "scores") + beam, {"x": normal(5, 2, 3)})
    message = tazza.fails("convert", "net", "-o", "m.onnx")
    assert re.search("layer 'text'.*beam search.*--output", message)
    assert "scores" in convert(tazza, "net", "--output", "scores")


def test_the_file_to_write_is_checked(tazza, net):
    assert "-o FILE.onnx" in tazza.fails("convert", net, status=2)
    assert ".onnx" in tazza.fails("convert", net, "-o", net, status=2)
    os.mkdir("folder.onnx")
    assert "folder" in tazza.fails("convert", net, "-o", "folder.onnx")
    assert "did you mean 'pool'" in tazza.fails("convert", net, "-o", "m.onnx", "--output", "pol")


def test_every_operator_of_inference_has_an_exporter():
    source = Path(__file__).parents[2] / "src"
    headers = [path for path in source.glob("ops/*.h") if path.name not in ("update.h", "match.h")]
    known = set(re.findall(r"tz_op_(\w+)", "".join(path.read_text() for path in headers)))
    exported = set(
        re.findall(r"&tz_op_(\w+)", (source / "formats/onnx/export/table.c").read_text())
    )
    only_in_training = (
        "dropout random_pool running_moments split channel_sums ctc transcript_errors"
    )
    only_compiled = "pointwise relayout expand_depthwise batch_norm_terms soft_relu transposed_view"
    left = {name for name in known - exported if "_grad" not in name}
    assert left == {*only_in_training.split(), *only_compiled.split()}


def test_sizes_that_are_equal_by_chance_get_names_of_their_own(tazza):
    pooled = layer("ROIPooling", "x regions", "y", "roi_pooling_param { pooled_h: 2 pooled_w: 2 }")
    write_inputs(pooled, {"x": normal(1, 3, 8, 8), "regions": normal(1, 5)})
    shapes = convert(tazza, "net")
    assert shapes["x"] == "batch x 3 x height x width"
    assert (shapes["regions"], shapes["y"]) == ("batch_2 x 5", "batch_2 x 3 x 2 x 2")


def test_the_source_is_not_replaced(tazza):
    write_model("m.onnx", [node("Relu", "x", "y")], [1, 2])
    before = Path("m.onnx").read_bytes()
    assert "another name" in tazza.attempt("convert", "m.onnx", "-o", "./m.onnx").stderr
    assert Path("m.onnx").read_bytes() == before
