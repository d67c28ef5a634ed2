"""Reading ONNX models. ONNX's own node tests are in interop/."""

import json
import re
from pathlib import Path

import numpy
import pytest

from support.files import input_layer
from support.onnx_files import node, tensor, write_model
from support.pictures import write_picture

ROOT = Path(__file__).parents[2]
EXPORTS = sorted((ROOT / "tests/fixtures/onnx").glob("*.onnx"))


def run(tazza, model, x, *flags):
    numpy.save("x.npy", x)
    tazza("run", model, "--input", "x.npy", "--output", "y.npy", *flags)
    return numpy.load("y.npy")


def run_each(tazza, arrays):
    """In one process, so that each meets the net that was made for the one before."""
    for i, x in enumerate(arrays):
        numpy.save(f"{i}.npy", x)
    printed = tazza("run", "m.onnx", "--json", "--input", *(f"{i}.npy" for i in range(len(arrays))))
    results = json.loads(printed.stdout)
    return [
        numpy.concatenate([numpy.ravel(r["values"]) for r in results if r["input"] == f"{i}.npy"])
        for i in range(len(arrays))
    ]


def noise(*shape):
    return numpy.random.default_rng(shape).standard_normal(shape).astype("f4")


@pytest.mark.parametrize("device", ["cpu", "reference"])
@pytest.mark.parametrize("model", EXPORTS, ids=lambda path: path.stem)
def test_pytorchs_exports_give_its_results_at_other_sizes(tazza, model, device):
    recorded = numpy.load(model.with_name(model.stem.split("_")[0] + ".npz"))
    found = run(tazza, model, recorded["x"], "--device", device)
    numpy.testing.assert_allclose(found, recorded["y"], rtol=1e-4, atol=1e-5)


@pytest.mark.parametrize("model", EXPORTS, ids=lambda path: path.stem)
def test_pytorchs_exports_take_a_training_step(tazza, model):
    assert "backward" in tazza("time", model, "--iterations", 1).stdout


def test_a_model_that_holds_only_for_its_own_batch_says_so(tazza):
    write_model("m.onnx", [node("Concat", "token x", "y", axis=1)], [1, 2], token=noise(1, 1))
    numpy.save("x.npy", noise(4, 2))
    assert "fixes 'x' at 1x2" in tazza.fails("run", "m.onnx", "--input", "x.npy")


def test_activations_fuse_and_shape_arithmetic_leaves_no_kernels(tazza):
    for name, fused in [("blocks", ["+swish", "+hswish"]), ("vit", ["+gelu"])]:
        for way in ["script", "dynamo"]:
            model = ROOT / f"tests/fixtures/onnx/{name}_{way}.onnx"
            table = tazza("time", model, "--phase", "TEST", "--iterations", 1, "--all").stdout
            assert all(word in table for word in fused), table
            assert "Erf" not in table
    assert "SizeValues" not in table


def test_a_net_follows_the_shapes_that_it_is_given(tazza):
    nodes = [
        node("Shape", "x", "shape"),
        node("Gather", "shape last", "width"),
        node("Concat", "width rest", "turned", axis=0),
        node("Reshape", "x turned", "z"),
        node("LogSoftmax", "z", "y", axis=0),
    ]
    write_model("m.onnx", nodes, ["n", "h", "w"], last=[-1], rest=[-1])
    arrays = [noise(2, 3, 4), noise(1, 5, 2), noise(2, 3, 4), noise(6, 2, 2, 3)]
    for x, found in zip(arrays, run_each(tazza, arrays), strict=True):
        powers = numpy.exp(x.reshape(x.shape[-1], -1))
        numpy.testing.assert_allclose(found, numpy.log(powers / powers.sum(0)).ravel(), rtol=1e-4)


def test_a_net_that_holds_for_one_shape_is_made_again_for_another(tazza):
    write_model(
        "m.onnx",
        [node("MaxPool", "x", "y", kernel_shape=[3], strides=[2], auto_pad="SAME_UPPER")],
        [1, 1, "w"],
    )
    arrays = [noise(1, 1, 6), noise(1, 1, 7), noise(1, 1, 6)]
    for x, found in zip(arrays, run_each(tazza, arrays), strict=True):
        padded = numpy.pad(x.ravel(), (x.size % 2, 1), constant_values=-9)
        numpy.testing.assert_allclose(
            found, [padded[i : i + 3].max() for i in range(0, x.size, 2)], rtol=1e-5
        )


def test_shapes_that_were_equal_by_chance_may_broadcast_later(tazza):
    nodes = [node("ReduceMean", "x", "mean", axes=[2]), node("Add", "mean x", "y")]
    write_model("m.onnx", nodes, [1, 2, "w"])
    arrays = [noise(1, 2, 1), noise(1, 2, 5)]
    for x, found in zip(arrays, run_each(tazza, arrays), strict=True):
        numpy.testing.assert_allclose(found, (x + x.mean(2, keepdims=True)).ravel(), rtol=1e-4)


@pytest.mark.parametrize("shape", [[1, 6], [1, -1]])
def test_a_model_that_was_exported_for_one_sample_takes_a_batch(tazza, shape):
    write_model("m.onnx", [node("Reshape", "x flat", "y")], [1, 2, 3], flat=shape)
    numpy.testing.assert_array_equal(
        run(tazza, "m.onnx", noise(4, 2, 3)), noise(4, 2, 3).reshape(4, 6)
    )


def test_a_resize_that_was_exported_for_one_sample_keeps_every_sample(tazza):
    nodes = [node("Resize", "x none none sizes", "y")]
    write_model("m.onnx", nodes, [1, 2, 3, 3], none=noise(0), sizes=[1, 2, 6, 6])
    x = noise(4, 2, 3, 3)
    numpy.testing.assert_array_equal(run(tazza, "m.onnx", x), x.repeat(2, 2).repeat(2, 3))


def test_rows_go_back_to_their_samples_at_another_batch_size(tazza):
    nodes = [node("Reshape", "x rows", "flat"), node("Reshape", "flat back", "y")]
    write_model("m.onnx", nodes, [1, 2, 3], rows=[-1, 3], back=[1, 2, -1])
    numpy.testing.assert_array_equal(run(tazza, "m.onnx", noise(4, 2, 3)), noise(4, 2, 3))


def test_open_sizes_are_assumed_with_a_note_or_given(tazza):
    write_model(
        "m.onnx",
        [node("Flatten", "x", "f"), node("MatMul", "f w", "y")],
        ["n", 1, "h", "w"],
        w=noise(784, 2),
    )
    assert "taken to be 1x1x28x28" in tazza("inspect", "m.onnx").stderr
    assert "5x2" in tazza("inspect", "m.onnx", "--shape", "x=5x1x4x196").stdout
    assert "did you mean 'x'" in tazza.fails("inspect", "m.onnx", "--shape", "X=5x1x4x196")
    assert "as in data=1x3x224x224" in tazza.fails("inspect", "m.onnx", "--shape", "x=5x")


@pytest.mark.parametrize("kind", ["f2", "f8", "i1", "u1", "i4", "i8"])
def test_weights_of_other_types_become_floats(tazza, kind):
    weights = numpy.array([-3, 0, 100]).astype(kind)
    write_model("m.onnx", [node("Cast", "w", "f", to=1), node("Add", "x f", "y")], [3], w=weights)
    numpy.testing.assert_array_equal(run(tazza, "m.onnx", numpy.ones(3)), weights + 1.0)


def test_external_data_is_found_beside_the_model(tazza):
    def write(**entries):
        write_model("a b/m.onnx", [node("Mul", "x w", "y")], [3], w=tensor("w", noise(3), entries))

    Path("a b").mkdir()
    Path("a b/m.data").write_bytes(b"skip" + noise(3).tobytes())
    write(location="m.data", offset=4, length=12)
    numpy.testing.assert_array_equal(run(tazza, "a b/m.onnx", numpy.ones(3)), noise(3))
    for entries, words in [
        ({"location": "m.data", "offset": 8}, "cut short"),
        ({"location": "m.data", "length": 8}, "does not fill"),
        ({"location": "lost.data"}, "lost.data"),
        ({"location": "../a b/m.data"}, "outside the model's folder"),
    ]:
        write(**entries)
        assert words in tazza.fails("inspect", "a b/m.onnx")


def test_everything_unsupported_is_listed_at_once(tazza):
    nodes = [
        node("Relu", "x", "a"),
        node("Loop", "a", "b"),
        node("Relu", "b", "c", slope=0.5),
        node("Gelu", "c", "y", "com.microsoft"),
    ]
    write_model("m.onnx", nodes, [1, 2])
    listed = tazza.fails("inspect", "m.onnx")
    assert all(
        word in listed for word in ["'Loop'", "'slope'", "'com.microsoft.Gelu'", "3 problems"]
    )
    numpy.save("x.npy", [[-1, 2]])
    tazza("run", "m.onnx", "--input", "x.npy", "--output", "a=a.npy")
    assert numpy.load("a.npy").tolist() == [[0, 2]]


def test_a_file_that_is_cut_short_anywhere_is_refused(tazza):
    write_model("whole.onnx", [node("Add", "x w", "y")], [2], w=noise(2))
    contents = Path("whole.onnx").read_bytes()
    for length in range(len(contents)):
        Path("m.onnx").write_bytes(contents[:length])
        assert "m.onnx" in tazza.fails("inspect", "m.onnx")


def test_the_docs_list_the_operators():
    table = (ROOT / "src/formats/onnx/operators/table.c").read_text()
    names = re.findall(r'^    (?:\{|[A-Z]+\()"(\w+)"', table, re.MULTILINE)
    assert ", ".join(names) in " ".join((ROOT / "docs/onnx.md").read_text().split())


@pytest.mark.parametrize("channels_last", [False, True])
def test_pictures_come_red_first_and_in_the_inputs_own_layout(tazza, channels_last):
    blue_first = numpy.arange(3 * 6 * 5).reshape(3, 6, 5)
    write_picture("a.png", blue_first)
    write_model("m.onnx", [node("Relu", "x", "y")], [1, 6, 5, 3] if channels_last else [1, 3, 6, 5])
    for flags, planes in [([], blue_first[::-1]), (["--bgr"], blue_first)]:
        tazza("run", "m.onnx", "--input", "a.png", "--output", "y.npy", *flags)
        expected = planes.transpose(1, 2, 0) if channels_last else planes
        numpy.testing.assert_array_equal(numpy.load("y.npy")[0], expected)


def test_a_converted_caffe_model_still_gets_blue_first(tazza):
    blue_first = numpy.arange(3 * 6 * 5).reshape(3, 6, 5)
    write_picture("a.png", blue_first)
    Path("net").write_text(input_layer(1, 3, 6, 5) + 'layer { type: "ReLU" bottom: "x" top: "y" }')
    tazza("convert", "net", "-o", "m.onnx", "--fixed_shapes")
    tazza("run", "m.onnx", "--input", "a.png", "--output", "y.npy")
    numpy.testing.assert_array_equal(numpy.load("y.npy")[0], blue_first)


def test_a_reshape_that_might_mix_samples_is_refused(tazza):
    nodes = [node("Transpose", "x", "turned", perm=[1, 0, 2]), node("Reshape", "turned flat", "y")]
    write_model("m.onnx", nodes, [1, 2, 3], flat=[1, -1])
    assert run(tazza, "m.onnx", noise(1, 2, 3)).shape == (1, 6)
    numpy.save("x.npy", noise(4, 2, 3))
    assert "might mix the samples" in tazza.fails("run", "m.onnx", "--input", "x.npy")


@pytest.mark.parametrize(
    "layer",
    [
        node("MaxPool", "x", "y", kernel_shape=[4, 4], strides=[4, 4]),
        node("Resize", "x none none sizes", "y"),
        node("Reshape", "x rows", "y"),
    ],
    ids=["pool", "resize", "reshape"],
)
def test_sizes_that_an_exporter_wrote_into_a_layer_stay_fixed_but_the_batch_does_not(tazza, layer):
    write_model(
        "m.onnx", [layer], [1, 5, 4, 4], none=noise(0), sizes=[1, 5, 8, 8], rows=[1, 20, -1]
    )
    assert "x  float32  batch x 5 x 4 x 4" in tazza("convert", "m.onnx", "-o", "out.onnx").stdout
    numpy.save("x.npy", noise(1, 5, 6, 6))
    assert "fixes 'x' at 1x5x4x4" in tazza.fails("run", "m.onnx", "--input", "x.npy")
